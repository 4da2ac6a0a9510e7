"""ggml's binary interface, its builds, and its real CPU backend as an engine."""
