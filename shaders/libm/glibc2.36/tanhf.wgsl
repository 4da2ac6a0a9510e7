// glibc 2.36's tanhf, from expm1f of 2|x| or, below 1, of -2|x|.
{{ use("libm/glibc2.36/expm1f") }}

fn libm_tanhf(x: f32) -> f32 {
    if (magnitude(x) < bitcast<u32>(0x1p-55f) || is_nan(x)) {
        return x;
    }
    if (magnitude(x) >= bitcast<u32>(22.0f)) {
        return with_sign_of(x, 1.0);
    }
    let small = magnitude(x) < bitcast<u32>(1.0f);
    let t = libm_expm1f(fast_mul(absolute(x), select(2.0f, -2.0f, small)));
    let quotient = fast_div(select(2.0, negate(t), small), fast_add(t, 2.0));
    return with_sign_of(x, select(fast_sub(1.0, quotient), quotient, small));
}
