// rotate_pairs, with the "table" that rope/table.wgsl wrote. ops/rope/plan.py supplies the params.
{{ binding("table", "vec2f") }}

// Slots are the pairs that rotate, and then the elements that do not, two at a time.
// These are the indices in a row of a slot's two elements.
fn slot_elements(slot: u32) -> vec2u {
    if (slot < params.pairs) {
        return vec2u(0u, params.distance) + params.first_turned + select(slot, 2u * slot, params.distance == 1u);
    }
    let rest = 2u * (slot - params.pairs);
    return vec2u(0u, 1u) + select(rest + 2u * params.pairs, rest, rest < params.first_turned);
}

// The products with x.x are fused into the sums, except in the pairs that gcc's vector loop leaves over.
fn rotated(x: vec2f, slot: u32, token: u32) -> vec2f {
    if (slot >= params.pairs) {
        return x;
    }
    let turn = table[params.table.start / 8u + token * params.pairs + slot];  // (cos, sin)
    let second = vec2f(negate(exact_mul(x.y, turn.y)), exact_mul(x.y, turn.x));
{% if unfused_tail %}
    if (slot >= params.fused_pairs) {
        return vec2f(exact_add(exact_mul(x.x, turn.x), second.x), exact_add(exact_mul(x.x, turn.y), second.y));
    }
{% endif %}
    return vec2f(exact_fma(x.x, turn.x, second.x), exact_fma(x.x, turn.y, second.y));
}
