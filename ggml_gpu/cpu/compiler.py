"""What a compiler makes of the loops of `sum += x * y` that ggml leaves to it.

A trait gives each such loop a vector. The products that fill whole vectors are rounded and then added in order, and
only those left over are fused.
"""

FUSED = 0  # a scalar loop of fma
UNFUSED = 1  # a scalar loop, tuned for a CPU on which a chain of fma is slower than one of additions
WIDE_THEN_FOUR = 5  # vectors of eight, and then one of four if more than four terms are left


def rounded_terms(count: int, vector: int) -> int:
    """How many of a loop's terms, from the first, have their products rounded."""
    if vector == WIDE_THEN_FOUR:
        return count // 8 * 8 + 4 * (count % 8 > 4)
    return count // vector * vector if vector else 0


def unfused_rope_pairs(pairs: int, vector: int) -> int:
    """Rope is the other way round: its vectors are fused, and the pairs that they leave over are not."""
    return pairs % vector if vector else 0
