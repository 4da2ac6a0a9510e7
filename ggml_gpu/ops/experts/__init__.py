"""mul_mat_id, on the kernels of mul_mat."""
