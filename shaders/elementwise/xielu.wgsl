// ggml_compute_forward_xielu. On both sides of zero, the product with beta is rounded and the other is fused.
{{ use("libm/" ~ libm ~ "/expm1f") }}

fn op_xielu(x: f32, alpha_n: f32, alpha_p: f32, beta: f32, eps: f32) -> f32 {
    var factors = vec2f(exact_mul(alpha_p, x), x);
    if (!greater(x, 0.0)) {
        factors = vec2f(exact_sub(libm_expm1f(x86_min(eps, x)), x), alpha_n);
    }
    return exact_fma(factors.x, factors.y, exact_mul(beta, x));
}
