"""Small graphs with digests from the real ggml, and the two checks that run them: of an adapter, and of a CPU."""
