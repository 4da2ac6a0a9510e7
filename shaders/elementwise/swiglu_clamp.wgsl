// ggml_compute_forward_swiglu_clamp, with libm's exp throughout. NaN passes the limits.
{{ use("libm/expf") }}

fn op_swiglu_clamp(x: f32, y: f32, limit: f32) -> f32 {
    let gate = x86_min(limit, x);
    let up = x86_min(limit, x86_max(negate(limit), y));
    return exact_mul(exact_div(gate, fast_add(libm_expf(negate(gate)), 1.0)), up);
}
