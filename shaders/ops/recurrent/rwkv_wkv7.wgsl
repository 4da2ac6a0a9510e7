// ggml_compute_forward_rwkv_wkv7: a row becomes fma(row . a, b, fma(row, w, v * k)), and its output is row . r.
{{ use("ops/recurrent/by_value", vectors=5, by_columns=false) }}

const R = 0u;
const W = 1u;
const K = 2u;
const A = 3u;
const B = 4u;

fn head_inputs(position: Position, i: u32) -> array<f32, VECTORS> {
    return array(
        r_load(at_token(params.r, position, i)),
        w_load(at_token(params.w, position, i)),
        k_load(at_token(params.k, position, i)),
        a_load(at_token(params.a, position, i)),
        b_load(at_token(params.b, position, i)),
    );
}

fn advance(position: Position, inputs: vec4f) -> f32 {
    let recalled = row_dot(row_part, A);
    {% call repeat("slot", length // 8) %}
    let decayed = exact_fma(row_part[slot], vector_at(W, slot), exact_mul(inputs.x, vector_at(K, slot)));
    row_part[slot] = exact_fma(recalled, vector_at(B, slot), decayed);
    {% endcall %}
    return row_dot(row_part, R);
}
