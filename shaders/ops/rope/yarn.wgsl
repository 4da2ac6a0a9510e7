// rope_yarn and ggml_rope_yarn_corr_dims. The first is built with FMA, and the second without.
{{ use("libm/logf") }}
{{ use("libm/rounding") }}

const PI = 3.14159265358979;

// The pairs between which the blend goes from the angle as it is to the scaled angle.
fn yarn_range() -> vec2f {
    let dims = from_int(i32(params.n_dims));
    let context = from_int(bitcast<i32>(params.n_ctx_orig));
    var logs = vec3f(
        exact_div(context, exact_mul(exact_mul(params.beta_fast, 2.0), PI)),
        exact_div(context, exact_mul(exact_mul(params.beta_slow, 2.0), PI)),
        params.freq_base,
    );
    for (var i = 0u; i < 3u; i++) {
        logs[i] = libm_logf(logs[i]);
    }
    var low = exact_div(exact_mul(dims, logs.x), exact_mul(2.0, logs.z));
    var high = exact_div(exact_mul(dims, logs.y), exact_mul(2.0, logs.z));
    if (params.truncate != 0u) {
        low = libm_floorf(low);
        high = libm_ceilf(high);
    }
    let last = from_int(i32(params.n_dims) - 1);
    return vec2f(x86_max(0.0, low), select(high, last, greater(high, last)));
}

fn scaled_angle(angle: f32, pair: u32) -> f32 {
    let range = yarn_range();
    let width = x86_max(0.001, exact_sub(range.y, range.x));
    let along = x86_max(0.0, exact_div(exact_sub(from_int(i32(pair)), range.x), width));
    let blend = exact_mul(exact_sub(1.0, select(along, 1.0, greater(along, 1.0))), params.ext_factor);
    return exact_fma(exact_mul(params.freq_scale, angle), exact_sub(1.0, blend), exact_mul(angle, blend));
}

fn amplitude() -> f32 {
    return exact_mul(params.attn_factor, exact_fma(0.1, libm_logf(exact_div(1.0, params.freq_scale)), 1.0));
}
