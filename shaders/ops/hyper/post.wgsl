// ggml_compute_forward_dsv4_hc_post: x times post, then one chain over the residual's streams, or a plain add.
{{ use("ops/generate/each") }}
{{ use("ops/chain") }}
{% for name in types if name != "out" %}
{{ use("view/load", view=name) }}
{% endfor %}

fn bits_at(index: vec4u) -> u32 {
    var sum = exact_mul(x_load(address(params.x, index)), post_load(address(params.post, index)));
{% if "comb" in types %}
    for (var stream = 0u; stream < params.residual.ne.y; stream++) {
        let value = residual_load(address(params.residual, vec4u(index.x, stream, index.zw)));
        sum = chain_step(sum, value, comb_load(address(params.comb, vec4u(index.y, stream, index.zw))));
    }
{% else %}
    sum = exact_add(sum, residual_load(address(params.residual, index)));
{% endif %}
    return bitcast<u32>(sum);
}
