"""ggml's enums, in its order, as the Python API spells them."""

ENUMS = {
    "tri": ("upper_diag", "upper", "lower_diag", "lower"),
    "mode": ("nearest", "bilinear", "bicubic"),
    "pool": ("max", "avg"),
    "order": ("asc", "desc"),
    "hint": ("none", "src0_is_hadamard"),
}
SCALE_FLAGS = {"align_corners": 1 << 8, "antialias": 1 << 9}  # which follow a mode: "bilinear|antialias"
ROPE_MODES = {"normal": 0, "neox": 2, "mrope": 8, "vision": 24, "imrope": 40}
