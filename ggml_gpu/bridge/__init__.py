"""Where ggml meets Python: GGUF files, ggml's ABI, and the backend that llama.cpp calls."""
