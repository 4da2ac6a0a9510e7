// ggml_compute_forward_swiglu_oai, with libm's exp throughout. NaN passes the limits.
{{ use("libm/expf") }}

fn op_swiglu_oai(x: f32, y: f32, alpha: f32, limit: f32) -> f32 {
    let gate = x86_min(limit, x);
    let up = x86_min(limit, x86_max(negate(limit), y));
    let power = libm_expf(exact_mul(alpha, negate(gate)));
    return exact_mul(exact_div(gate, fast_add(power, 1.0)), fast_add(up, 1.0));
}
