"""Checking the backend against the real ggml: the oracle, recorded digests and bit comparison."""
