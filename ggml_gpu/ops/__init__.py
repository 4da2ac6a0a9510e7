"""One record for each op, its function in the Python API, and the planners of its kernels. `api` registers them all."""
