// glibc 2.36's powf, as built for x86-64 with FMA: 2^(y log2(x)) in doubles, with C's special cases.
{{ use("libm/log_range") }}
{{ use("libm/exp2") }}
{{ use("libm/rounding") }}

{# log2(c) for each 1/c of log_range's table, correctly rounded. #}
{% set table %}
    -0x1.efec65b963019p-2 -0x1.b0b6832d4fca4p-2 -0x1.7418b0a1fb77bp-2 -0x1.39de91a6dcf7bp-2
    -0x1.01d9bf3f2b631p-2 -0x1.97c1d1b3b7af0p-3 -0x1.2f9e393af3c9fp-3 -0x1.960cbbf788d5cp-4
    -0x1.a6f9db6475fcep-5              0x0.0p+0  0x1.338ca9f24f53dp-4  0x1.476a9543891bap-3
     0x1.e840b4ac4e4d2p-3  0x1.40645f0c6651cp-2  0x1.88e9c2c1b9ff8p-2  0x1.ce0a44eb17bccp-2
{% endset %}

fn powf_log2(x: f32) -> Wide {
    let range = log_range(x);
    let r = range.r;
    let r2 = wide_mul(r, r);
    let log2_c = wide_from_bits({{ doubles.lookup("range.entry", table) }});
    let low = wide_fma(r, {{ doubles.double("0x1.71547652ab82bp+0") }}, wide_add(range.exponent, log2_c));
    let middle = wide_fma(r, {{ doubles.double("0x1.ec70a6ca7baddp-2") }}, {{ doubles.double("-0x1.7154748bef6c8p-1") }});
    let high = wide_fma(r, {{ doubles.double("0x1.27616c9496e0bp-2") }}, {{ doubles.double("-0x1.71969a075c67ap-2") }});
    return wide_fma(high, wide_mul(r2, r2), wide_fma(middle, r2, low));
}

// The bits of 2^power.
fn powf_exp2(power: Wide) -> u32 {
    let rounder = {{ doubles.double("0x1.8p+47") }};  // a sum with this has 32nds in its low word
    let steps = wide_add(power, rounder);
    let cubic = array(
        {{ doubles.double("0x1.62e42ff0c52d6p-1") }},
        {{ doubles.double("0x1.ebfce50fac4f3p-3") }},
        {{ doubles.double("0x1.c6af84b912394p-5") }},
    );
    var bits = bitcast<u32>(libm_exp2_steps(wide_bits(steps).x, wide_sub(power, wide_sub(steps, rounder)), cubic));
    bits = select(bits, INFINITY, wide_greater(power, {{ doubles.double("0x1.fffffffd1d571p+6") }}));
    bits = select(bits, 1u, wide_greater({{ doubles.double(-149.0) }}, power));
    return select(0u, bits, wide_greater(power, {{ doubles.double(-150.0) }}));
}

fn libm_powf(x: f32, y: f32) -> f32 {
    let one = bitcast<u32>(1.0f);
    var bits = powf_exp2(wide_mul(widen(y), powf_log2(x)));

    // Special cases, each overriding those before it.
    let extreme_base = magnitude(x) == 0u || magnitude(x) == INFINITY;
    let grows = (magnitude(x) > one) != (bitcast<i32>(y) < 0);
    bits = select(bits, select(0u, INFINITY, grows), extreme_base || magnitude(y) == INFINITY);
    bits = select(bits, one, magnitude(x) == one);
    if (bitcast<i32>(x) < 0) {
        let whole = magnitude(libm_truncf(y)) == magnitude(y);
        bits |= select(0u, bitcast<u32>(nearest_int(y)) << 31u, whole);
        bits = select(QUIET_NAN, bits, whole || extreme_base);
    }
    bits = select(bits, QUIET_NAN, is_nan(x) || is_nan(y));
    // These two give 1 even for a NaN, unless it is signalling.
    let signals = (is_nan(x) && magnitude(x) < QUIET_NAN) || (is_nan(y) && magnitude(y) < QUIET_NAN);
    return bitcast<f32>(select(bits, one, (magnitude(y) == 0u || bitcast<u32>(x) == one) && !signals));
}
