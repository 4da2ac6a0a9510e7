"""`verify`: the GPU and the real ggml on the same inputs."""
