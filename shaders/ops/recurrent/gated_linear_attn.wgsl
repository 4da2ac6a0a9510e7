// ggml_compute_forward_gla, whose state's columns are the rows here. A row becomes fma(row, g, k * v),
// and the output is one fma chain of it times q * scale. In the rows past the last whole vector, gcc fused the other product.
{{ use("ops/recurrent/by_value", vectors=3, by_columns=true) }}

const K = 0u;
const Q = 1u;
const DECAY = 2u;

fn head_inputs(place: Place, i: u32) -> array<f32, VECTORS> {
    return array(
        k_load(at_token(params.k, place, i)),
        exact_mul(q_load(at_token(params.q, place, i)), params.scale),
        g_load(at_token(params.g, place, i)),
    );
}

fn advance(place: Place, inputs: vec4f) -> f32 {
    let vectorised = place.row < params.vectorised;
    {% call repeat("slot", (length + 7) // 8) %}
    let factors = vec4f(own[slot], vector_at(DECAY, slot), inputs.x, vector_at(K, slot));
    let ordered = select(factors.zwxy, factors, vectorised);
    own[slot] = exact_fma(ordered.x, ordered.y, exact_mul(ordered.z, ordered.w));
    {% endcall %}
    return row_dot(own, Q);
}
