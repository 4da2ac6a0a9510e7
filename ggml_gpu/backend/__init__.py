"""The ggml backend: the tables that ggml calls, the plans of its graphs, and the plug-in. It knows no host."""
