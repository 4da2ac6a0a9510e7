// ggml_compute_forward_gla, whose state's columns are the rows here. A row becomes fma(row, g, k * v),
// and the output is one fma chain of it times q * scale.
// In the rows past the last whole vector, gcc fused the other product.
{% set slots = (length + 7) // 8 %}
{{ use("ops/recurrent/by_value", vectors=3, by_columns=true) }}

const K = 0u;
const Q = 1u;
const DECAY = 2u;

fn head_inputs(position: Position, i: u32) -> array<f32, VECTORS> {
    return array(
        k_load(at_token(params.k, position, i)),
        exact_mul(q_load(at_token(params.q, position, i)), params.scale),
        g_load(at_token(params.g, position, i)),
    );
}

fn advance(position: Position, inputs: vec4f) -> f32 {
    let vectorised = position.row < params.vectorised;
    {% call repeat("slot", slots) %}
    let factors = vec4f(row_part[slot], vector_at(DECAY, slot), inputs.x, vector_at(K, slot));
    let ordered = select(factors.zwxy, factors, vectorised);
    row_part[slot] = exact_fma(ordered.x, ordered.y, exact_mul(ordered.z, ordered.w));
    {% endcall %}
    return row_dot(row_part, Q);
}
