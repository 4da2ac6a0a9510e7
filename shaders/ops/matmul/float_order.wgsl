// The order of a float product, as chains of steps that start from +0 and are then added up.
// The chains are added as the leaves of a tree: after each leaf, the last `merges(leaf)` subtrees join it.

{% if lanes %}
// A chain is a SIMD lane of a float type's vec_dot, or of tinyBLAS.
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
{% if lanes.pairs %}
    return (step / 2u * chains() + chain) * 2u + 1u - step % 2u;
{% else %}
    let whole = min(step, params.steps);
    return whole * chains() + (step - whole) * SPARE_VECTOR + chain;
{% endif %}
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

// Whether fast steps can differ from exact ones, as they do where either the adapter or the CPU flushes.
const GUARDED = FLUSHES || {{ "true" if lanes and lanes.pairs else "false" }};

// As poison_below.
fn guarded(x: f32, exponent: i32) -> f32 {
    return select(x, from_bits(QUIET_NAN), GUARDED && is_below(x, exponent));
}

{% if lanes and lanes.pairs %}
fn signed_zero(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) & SIGN);
}

fn flushed(x: f32) -> f32 {
    return select(x, signed_zero(x), is_subnormal(x));
}

// Half of a dpbf16ps. A result is flushed if it is below 2^-126 when rounded to all 24 bits.
fn flushing_fma(x: f32, v: f32, sum: f32) -> f32 {
    let result = exact_fma(flushed(x), flushed(v), sum);
    if (magnitude(result) == SMALLEST_NORMAL && magnitude(flushed(x)) != 0u && magnitude(flushed(v)) != 0u) {
        // Doubled, it has all those bits.
        let doubled = soft_fma(fast_add(x, x), v, fast_add(sum, sum));
        return select(result, signed_zero(result), is_below(doubled, -125));
    }
    return flushed(result);
}
{% endif %}

{% for mode in ("fast", "exact") %}
fn {{ mode }}_step(x: f32, v: f32, sum: f32) -> f32 {
{% if step == "half" %}
    return round_to_half({{ mode }}_fma(x, v, sum));
{% elif mode == "exact" and lanes and lanes.pairs %}
    return flushing_fma(x, v, sum);
{% elif step == "unfused" %}
    return {{ mode }}_add(sum, {{ mode }}_mul(x, v));
{% else %}
    return {{ mode }}_fma(x, v, sum);
{% endif %}
}
{% endfor %}
