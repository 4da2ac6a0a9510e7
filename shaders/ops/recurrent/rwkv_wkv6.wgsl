// ggml_compute_forward_rwkv_wkv6, whose state's columns are the rows here. The output is one fma chain of
// fma(k * v, tf, row) times r, and the row becomes fma(row, td, k * v).
{% set slots = (length + 7) // 8 %}
{{ use("ops/recurrent/by_value", vectors=4, by_columns=true) }}

const K = 0u;
const R = 1u;
const FIRST = 2u;
const DECAY = 3u;

fn head_inputs(position: Position, i: u32) -> array<f32, VECTORS> {
    return array(
        k_load(at_token(params.k, position, i)),
        r_load(at_token(params.r, position, i)),
        tf_load(params.tf.start + 4u * (position.head * LENGTH + i)),
        td_load(at_token(params.td, position, i)),
    );
}

fn advance(position: Position, inputs: vec4f) -> f32 {
    var seen: Part;
    {% call repeat("slot", slots) %}
    let added = exact_mul(inputs.x, vector_at(K, slot));
    seen[slot] = exact_fma(added, vector_at(FIRST, slot), row_part[slot]);
    row_part[slot] = exact_fma(row_part[slot], vector_at(DECAY, slot), added);
    {% endcall %}
    return row_dot(seen, R);
}
