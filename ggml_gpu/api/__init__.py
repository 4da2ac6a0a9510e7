"""The devices of the Python API."""
