"""What a CPU build of ggml does: its profile, the order of each sum, and its choice of path."""
