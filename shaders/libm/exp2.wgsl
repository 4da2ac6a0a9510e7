// The last step of glibc's expf and powf.
{{ use("arith/wide") }}

{# 2^(i / 32), correctly rounded. #}
{% set table %}
     0x1.0000000000000p+0  0x1.059b0d3158574p+0  0x1.0b5586cf9890fp+0  0x1.11301d0125b51p+0
     0x1.172b83c7d517bp+0  0x1.1d4873168b9aap+0  0x1.2387a6e756238p+0  0x1.29e9df51fdee1p+0
     0x1.306fe0a31b715p+0  0x1.371a7373aa9cbp+0  0x1.3dea64c123422p+0  0x1.44e086061892dp+0
     0x1.4bfdad5362a27p+0  0x1.5342b569d4f82p+0  0x1.5ab07dd485429p+0  0x1.6247eb03a5585p+0
     0x1.6a09e667f3bcdp+0  0x1.71f75e8ec5f74p+0  0x1.7a11473eb0187p+0  0x1.82589994cce13p+0
     0x1.8ace5422aa0dbp+0  0x1.93737b0cdc5e5p+0  0x1.9c49182a3f090p+0  0x1.a5503b23e255dp+0
     0x1.ae89f995ad3adp+0  0x1.b7f76f2fb5e47p+0  0x1.c199bdd85529cp+0  0x1.cb720dcef9069p+0
     0x1.d5818dcfba487p+0  0x1.dfc97337b9b5fp+0  0x1.ea4afa2a490dap+0  0x1.f50765b6e4540p+0
{% endset %}

// 2^(steps / 32) times 1 + c[0] r + c[1] r^2 + c[2] r^3, rounded to f32.
fn libm_exp2_steps(steps: u32, r: Wide, c: array<Wide, 3>) -> f32 {
    let scale = {{ doubles.lookup("steps", table) }} + vec2u(0u, (steps >> 5u) << 20u);
    let cubic = wide_fma(wide_fma(c[2], r, c[1]), wide_mul(r, r), wide_fma(c[0], r, {{ doubles.double(1.0) }}));
    return narrow(wide_mul(cubic, wide_from_bits(scale)));
}
