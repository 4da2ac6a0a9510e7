// ggml_compute_forward_dsv4_hc_post: x times post, then one chain over the residual's streams, or a plain add.
{{ use("ops/generate/per_element") }}
{{ use("ops/chain") }}
{{ use("view/optional", view="comb") }}
{% for name in ("x", "post", "residual") %}
{{ use("view/load", view=name) }}
{% endfor %}

fn bits_at(index: vec4u) -> u32 {
    var sum = exact_mul(x_load(address(params.x, index)), post_load(address(params.post, index)));
    if (!HAS_COMB) {
        return bitcast<u32>(exact_add(sum, residual_load(address(params.residual, index))));
    }
    for (var stream = 0u; stream < params.residual.ne.y; stream++) {
        let value = residual_load(address(params.residual, vec4u(index.x, stream, index.zw)));
        sum = chain_step(sum, value, comb_load(address(comb_view(), vec4u(index.y, stream, index.zw))));
    }
    return bitcast<u32>(sum);
}
