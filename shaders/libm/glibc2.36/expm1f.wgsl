// glibc 2.36's expm1f, in floats and unfused: x = k ln(2) + r, a rational function of r, and a sum that suits k.
{{ use("libm/glibc2.36/horner") }}
{{ use("libm/rounding") }}

fn libm_expm1f(x: f32) -> f32 {
    if (magnitude(x) < bitcast<u32>(0x1p-25f) || is_nan(x)) {
        return x;
    }
    if (greater(x, 0x1.62e42ep+6)) {
        return from_bits(INFINITY);
    }
    if (greater(-0x1.2b7086p+4, x)) {
        return -1.0;
    }
    var k = nearest_int(libm_truncf(fast_add(fast_mul(x, 0x1.715476p+0), with_sign_of(x, 0.5))));
    k = select(k, select(1, -1, bitcast<i32>(x) < 0), magnitude(x) <= bitcast<u32>(0x1.0a2b22p+0f));
    k = select(k, 0, magnitude(x) <= bitcast<u32>(0x1.62e43p-2f));
    let high = fast_sub(x, fast_mul(from_int(k), 0x1.62e3p-1));
    let low = fast_mul(from_int(k), 0x1.2fefa2p-17);
    let r = fast_sub(high, low);
    let lost = fast_sub(fast_sub(high, r), low);

    let half = fast_mul(r, 0.5);
    let half_square = fast_mul(r, half);
    let series = horner(half_square, -0x1.afdb76p-23, vec4f(0x1.0cfca8p-18, -0x1.4ce19ap-14, 0x1.a01a02p-10, -0x1.111112p-5));
    let top = fast_add(fast_mul(series, half_square), 1.0);
    let t = fast_sub(3.0, fast_mul(half, top));
    let ratio = fast_mul(fast_div(fast_sub(top, t), fast_sub(6.0, fast_mul(t, r))), half_square);
    // exp(r) - 1 is r - excess.
    let excess = fast_sub(fast_sub(fast_mul(fast_sub(ratio, lost), r), lost), half_square);
    return expm1f_scaled(k, r, excess);
}

// 2^k (1 + r - excess) - 1.
fn expm1f_scaled(k: i32, r: f32, excess: f32) -> f32 {
    let reduced = fast_sub(r, excess);
    if (k == 0) {
        return reduced;
    }
    if (k == 1 && greater(-0.25, r)) {
        return fast_mul(fast_sub(excess, fast_add(r, 0.5)), -2.0);
    }
    if (abs(k) == 1) {
        return fast_add(fast_mul(reduced, select(0.5f, 2.0f, k == 1)), select(-0.5f, 1.0f, k == 1));
    }
    // Where 2^-k fits beside the other terms, the 1 is taken off before the scaling.
    let early = k > 0 && k <= 56;
    let unit = select(0.0, bitcast<f32>((127 - k) << 23u), early);
    var sum = fast_add(fast_sub(1.0, unit), reduced);
    if (early && k >= 23) {
        sum = fast_add(fast_sub(r, fast_add(excess, unit)), 1.0);
    }
    return fast_sub(bitcast<f32>(bitcast<i32>(sum) + (k << 23u)), select(1.0f, 0.0f, early));
}
