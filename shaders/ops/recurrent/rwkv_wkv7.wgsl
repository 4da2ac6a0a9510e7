// ggml_compute_forward_rwkv_wkv7: a row becomes fma(row . a, b, fma(row, w, v * k)), and its output is row . r.
{{ use("ops/recurrent/by_value", vectors=5, by_columns=false) }}

const R = 0u;
const W = 1u;
const K = 2u;
const A = 3u;
const B = 4u;

fn head_inputs(place: Place, i: u32) -> array<f32, VECTORS> {
    return array({% for name in "rwkab" %}{{ name }}_load(at_token(params.{{ name }}, place, i)), {% endfor %});
}

fn advance(place: Place, inputs: vec4f) -> f32 {
    let recalled = row_dot(own, A);
    {% call repeat("slot", length // 8) %}
    let decayed = exact_fma(own[slot], vector_at(W, slot), exact_mul(inputs.x, vector_at(K, slot)));
    own[slot] = exact_fma(recalled, vector_at(B, slot), decayed);
    {% endcall %}
    return row_dot(own, R);
}
