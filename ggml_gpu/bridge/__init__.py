"""Where ggml meets Python, through cffi: GGUF files, and ggml's libraries."""
