"""The ggml backend: the tables that ggml calls, and the two ways in, `register` and the plug-in."""
