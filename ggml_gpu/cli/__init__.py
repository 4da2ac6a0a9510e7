"""The `ggml-gpu` command: a file for each subcommand, and `app` that joins them."""
