"""flash_attn_ext, in the order of each of the CPU's paths."""
