// The last step of glibc's expf and powf.
{{ use("arith/wide") }}

// 2^(steps / 32) times 1 + c[0] r + c[1] r^2 + c[2] r^3, rounded to f32.
fn libm_exp2_steps(steps: u32, r: Wide, c: array<Wide, 3>) -> f32 {
    let scale = {{ doubles.lookup("steps", doubles.EXP2_TABLE) }} + vec2u(0u, (steps >> 5u) << 20u);
    let cubic = wide_fma(wide_fma(c[2], r, c[1]), wide_mul(r, r), wide_fma(c[0], r, {{ doubles.double(1.0) }}));
    return narrow(wide_mul(cubic, wide_from_bits(scale)));
}
