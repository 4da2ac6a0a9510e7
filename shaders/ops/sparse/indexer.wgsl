// ggml_compute_forward_lightning_indexer, given its dot products: one chain over the heads, of the products
// that are positive times their weights, and then the mask.
{{ use("ops/generate/per_element") }}
{{ use("ops/chain") }}
{% for name in ("dots", "weights", "mask") %}
{{ use("view/load", view=name) }}
{% endfor %}

fn bits_at(index: vec4u) -> u32 {
    var score = from_bits(0u);
    for (var head = 0u; head < params.weights.ne.x; head++) {
        let product = dots_load(address(params.dots, vec4u(index.x, head, index.y, 0u)));
        let weight = weights_load(address(params.weights, vec4u(head, index.y, 0u, 0u)));
        score = chain_step(score, x86_max(product, from_bits(0u)), weight);
    }
    return bitcast<u32>(exact_add(score, mask_load(address(params.mask, index))));
}
