// expm1f, correctly rounded as from glibc 2.41: in doubles, x = k ln(2) + r, and Taylor's series in r.
{{ use("libm/glibc2.41/ln2") }}

{# 1/13! to 1/2! #}
{% set series %}
     0x1.6124613a86d09p-33  0x1.1eed8eff8d898p-29  0x1.ae64567f544e4p-26  0x1.27e4fb7789f5cp-22
     0x1.71de3a556c734p-19  0x1.a01a01a01a01ap-16  0x1.a01a01a01a01ap-13  0x1.6c16c16c16c17p-10
      0x1.1111111111111p-7   0x1.5555555555555p-5   0x1.5555555555555p-3   0x1.0000000000000p-1
{% endset %}
{{ use("libm/polynomial", name="expm1_series", coefficients=series.split()) }}

fn wide_expm1(x: Wide) -> Wide {
    let rounder = {{ doubles.double("0x1.8p+52") }};  // a sum with this has a whole number in its low word
    let steps = wide_add(wide_mul(x, {{ doubles.double("0x1.71547652b82fep+0") }}), rounder);
    let k = wide_sub(steps, rounder);
    let r = wide_sub(wide_sub(x, wide_mul(k, ln2_high())), wide_mul(k, ln2_low()));
    let small = wide_add(r, wide_mul(wide_mul(r, r), expm1_series(r)));
    let scale = wide_from_bits(vec2u(0u, (wide_bits(steps).x + 1023u) << 20u));
    return wide_add(wide_mul(scale, small), wide_sub(scale, {{ doubles.double(1.0) }}));
}

fn libm_expm1f(x: f32) -> f32 {
    if (magnitude(x) < bitcast<u32>(0x1p-25f) || is_nan(x)) {
        return x;
    }
    // From 104 on, the result is -1 or infinity, and this keeps k in range.
    return narrow(wide_expm1(widen_normal(with_sign_of(x, bitcast<f32>(min(magnitude(x), bitcast<u32>(104.0f)))))));
}
