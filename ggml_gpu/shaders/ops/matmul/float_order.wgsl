// The order of a float product, as chains of steps that start from +0 and are then added up.
// The chains are added as the leaves of a tree: after each leaf, the last `merges(leaf)` subtrees join it.

{% if lanes %}
// A chain is a SIMD lane of ggml_vec_dot_f32, ggml_vec_dot_f16_f32 or tinyBLAS.
const TREE = array({{ lanes.tree | join("u, ") }}u);
const LEVELS = {{ lanes.tree | length }}u;
const SPARE_VECTOR = {{ lanes.spare_vector }}u;

fn chains() -> u32 {
    return 1u << LEVELS;
}

fn chain_length(chain: u32) -> u32 {
    return params.steps + select(0u, params.spare_steps, chain < SPARE_VECTOR);
}

fn chain_k(chain: u32, step: u32) -> u32 {
    let whole = min(step, params.steps);
    return whole * chains() + (step - whole) * SPARE_VECTOR + chain;
}

fn chain_of(leaf: u32) -> u32 {
    return 0u {% for distance in lanes.tree %} + ((leaf >> {{ loop.index0 }}u) & 1u) * {{ distance }}u{% endfor %};
}

fn merges(leaf: u32) -> u32 {
    return countTrailingZeros(~leaf);
}
{% else %}
// A chain is a CPU thread of the nb01 < nb00 product. A thread with no range still adds its +0.
const LEVELS = 1u;

fn chains() -> u32 {
    return params.chains;
}

fn chain_length(chain: u32) -> u32 {
    return min(params.each, params.k - min(params.k, chain * params.each));
}

fn chain_k(chain: u32, step: u32) -> u32 {
    return chain * params.each + step;
}

fn chain_of(leaf: u32) -> u32 {
    return leaf;
}

fn merges(leaf: u32) -> u32 {
    return min(leaf, 1u);
}
{% endif %}

{% for mode in ("fast", "exact") %}
fn {{ mode }}_step(x: f32, v: f32, sum: f32) -> f32 {
{% if step == "half" %}
    return round_to_half({{ mode }}_fma(x, v, sum));
{% elif step == "unfused" %}
    return {{ mode }}_add(sum, {{ mode }}_mul(x, v));
{% else %}
    return {{ mode }}_fma(x, v, sum);
{% endif %}
}
{% endfor %}
