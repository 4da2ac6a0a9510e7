// ggml_compute_forward_dsv4_hc_pre: one chain over a token's streams, times a scale. A gate is a sigmoid.
{{ use("ops/generate/per_element") }}
{{ use("ops/chain") }}
{{ use("elementwise/sigmoid") }}
{{ use("view/load", view="x") }}
{{ use("view/load", view="weights") }}
const IS_GATED = {{ gated }};

fn bits_at(index: vec4u) -> u32 {
    var sum = from_bits(0u);
    for (var stream = 0u; stream < params.x.ne.y; stream++) {
        let at = vec4u(index.x, stream, index.zw);
        var weight = weights_load(address(params.weights, at));
        if (IS_GATED) {
            weight = op_sigmoid(weight);
        }
        sum = chain_step(sum, x_load(address(params.x, at)), weight);
    }
    return bitcast<u32>(exact_mul(params.scale, sum));
}
