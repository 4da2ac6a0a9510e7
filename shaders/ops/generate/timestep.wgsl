// ggml_compute_forward_timestep_embedding: cosines, then sines, of t * expf(-logf(max_period) * j / half).
{{ use("ops/generate/per_element") }}
{{ use("view/load", view="a") }}
{{ use("libm/expf") }}
{{ use("libm/logf") }}
{{ use("libm/sincosf") }}

fn bits_at(index: vec4u) -> u32 {
    let half = params.out.ne.x / 2u;
    let j = from_int(i32(select(index.x, index.x - half, index.x >= half)));
    let decay = negate(libm_logf(from_int(bitcast<i32>(params.max_period))));
    let frequency = libm_expf(exact_div(exact_mul(decay, j), from_int(i32(half))));
    let sin_cos = libm_sincosf(exact_mul(a_load(address(params.a, vec4u(0u, index.yzw))), frequency));
    return select(0u, bitcast<u32>(select(sin_cos.y, sin_cos.x, index.x >= half)), index.x < 2u * half);
}
