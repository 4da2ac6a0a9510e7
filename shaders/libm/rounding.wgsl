// C's truncf, floorf, ceilf and roundf, with integers alone.

// The whole number toward zero from x, or the one away from zero if `away` and x is not whole.
fn whole_number(x: f32, away: bool) -> f32 {
    let fraction = 0x7fffffu >> (clamp(magnitude(x) >> 23u, 127u, 150u) - 127u);
    let from_one = (magnitude(x) + select(0u, fraction, away)) & ~fraction;
    let below_one = select(0u, bitcast<u32>(1.0f), away && magnitude(x) != 0u);
    return with_sign_of(x, bitcast<f32>(select(from_one, below_one, magnitude(x) < bitcast<u32>(1.0f))));
}

fn libm_truncf(x: f32) -> f32 { return whole_number(x, false); }
fn libm_floorf(x: f32) -> f32 { return whole_number(x, bitcast<i32>(x) < 0); }
fn libm_ceilf(x: f32) -> f32 { return whole_number(x, bitcast<i32>(x) >= 0); }

// Halves go away from zero.
fn libm_roundf(x: f32) -> f32 {
    let field = magnitude(x) >> 23u;
    let half = 0x800000u >> (clamp(field, 126u, 150u) - 126u);
    return whole_number(x, field >= 126u && ((magnitude(x) | SMALLEST_NORMAL) & half) != 0u);
}
