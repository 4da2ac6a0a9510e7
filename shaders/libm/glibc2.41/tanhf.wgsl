// tanhf, correctly rounded as from glibc 2.41: in doubles, t / (t + 2) with t = expm1(2|x|).
{{ use("libm/glibc2.41/expm1f") }}

fn libm_tanhf(x: f32) -> f32 {
    if (magnitude(x) < bitcast<u32>(0x1p-13f) || is_nan(x)) {
        return x;
    }
    let bounded = widen_normal(bitcast<f32>(min(magnitude(x), bitcast<u32>(10.0f))));  // where it has rounded to 1
    let t = wide_expm1(wide_add(bounded, bounded));
    return with_sign_of(x, narrow(wide_div(t, wide_add(t, {{ doubles.double(2.0) }}))));
}
