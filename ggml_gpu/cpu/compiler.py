"""What gcc makes of the loops that ggml leaves to it. Where it vectorises one, it may fuse other steps."""

from ggml_gpu.cpu.profile import Profile


def unfused_rope_pairs(pairs: int, profile: Profile) -> int:
    """It turns F32 neighbours a register or half a register at a time, and fuses nothing in the last ones left."""
    return pairs % (profile.compiler_vector // 4)


def widest_fused_depthwise(profile: Profile) -> int | None:
    """With AVX-512's masks it vectorises a row of the kernel that fills half a register, and then fuses nothing."""
    return profile.compiler_vector // 2 - 1 if profile.vector >= 16 else None


def solve_tri_vector(columns: int, profile: Profile) -> int:
    """Its vector down a column of the solution. Among several columns, only its tuning decides."""
    if columns == 1:
        return profile.dot["f32"].tail_vector
    return 4 if profile.fuses_chains else 2
