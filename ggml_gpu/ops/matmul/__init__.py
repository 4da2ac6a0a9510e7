"""mul_mat, in the order of each of the CPU's paths."""
