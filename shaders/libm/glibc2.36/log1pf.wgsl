// glibc 2.36's log1pf, in floats and unfused: 1 + x = 2^k (1 + f), and a series in f / (2 + f).
{{ use("libm/glibc2.36/horner") }}

fn libm_log1pf(x: f32) -> f32 {
    if (magnitude(x) < bitcast<u32>(0x1p-29f) || bitcast<u32>(x) == INFINITY) {
        return x;
    }
    if (!greater(x, -1.0)) {
        return from_bits(select(QUIET_NAN, SIGN | INFINITY, equal(x, -1.0)));
    }
    var k = 0;
    var f = x;
    var lost = 0.0;  // by rounding 1 + x, as a share of it
    var near_power = false;
    if (greater(x, 0x1.a827acp-2) || greater(-0x1.2bec3ep-2, x)) {
        let sum = fast_add(x, 1.0);
        let exponent = (bitcast<i32>(sum) >> 23u) - 127;
        let fraction = bitcast<u32>(sum) & 0x7fffffu;
        k = exponent + i32(fraction >= 0x3504f7u);  // from the square root of 2 up
        f = fast_sub(bitcast<f32>(bitcast<i32>(sum) - (k << 23u)), 1.0);
        near_power = fraction == 0u || fraction > 0x7ffffcu;
        if (k != 0 && exponent < 53) {
            let larger = select(1.0, x, exponent > 0);
            let smaller = select(x, 1.0, exponent > 0);
            lost = fast_div(fast_sub(smaller, fast_sub(sum, larger)), sum);
        }
    }
    let half_square = fast_mul(fast_mul(f, 0.5), f);
    let low = fast_add(fast_mul(from_int(k), 0x1.2fefa2p-17), lost);
    var rest: f32;
    if (near_power) {
        rest = fast_sub(fast_mul(fast_sub(1.0, fast_mul(f, 0x1.555556p-1)), half_square), low);
    } else {
        let s = fast_div(f, fast_add(f, 2.0));
        let z = fast_mul(s, s);
        let upper = horner(z, 0.0, vec4f(0x1.2f112ep-3, 0x1.39a09ep-3, 0x1.74664ap-3, 0x1.c71c52p-3));
        let series = horner(z, upper, vec4f(0x1.24924ap-2, 0x1.99999ap-2, 0x1.555556p-1, half_square));
        rest = fast_sub(half_square, fast_add(low, fast_mul(series, s)));
    }
    return fast_sub(fast_mul(from_int(k), 0x1.62e3p-1), fast_sub(rest, f));
}
