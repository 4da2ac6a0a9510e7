// Most IQ types choose four or eight codes at once from a grid of patterns, which the planner binds as `patterns`.
{{ binding("patterns") }}

// A lane's part of a pattern of eight elements.
fn half_pattern(pattern: u32, lane: u32) -> u32 {
    return patterns[2u * pattern + lane % 2u];
}

// Seven sign bits, and an eighth that makes their number even.
fn eight_signs(bits: u32) -> u32 {
    return (bits & 127u) | (countOneBits(bits & 127u) << 7u);
}

// Negates positive codes by a lane's four of eight sign bits.
fn with_signs(codes: u32, signs: u32, lane: u32) -> u32 {
    let negative = spread_bits(signs >> (lane % 2u * 4u), 0u);
    return (codes ^ (negative * 255u)) + negative;
}

fn odd_factor(bits: u32) -> i32 {
    return i32(2u * bits + 1u);
}
