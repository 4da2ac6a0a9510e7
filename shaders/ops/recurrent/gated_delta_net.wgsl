// ggml_compute_forward_gated_delta_net. A row decays by exp(g); with delta = (v - row . k) * beta
// it becomes fma(k, delta, row); and its output is (row . q) * scale.
{{ use("ops/recurrent/scan", vectors=3 if by_element else 2, by_columns=false) }}
{{ use("libm/expf") }}
{% for name in ("q", "k", "v", "g", "beta") %}
{{ use("view/load", view=name) }}
{% endfor %}

const Q = 0u;
const K = 1u;
const DECAY = 2u;

fn first_state(place: Place) -> u32 {
    return params.state.start + 4u * head_word(place);
}

// The heads of q and k repeat in turn, and each of their sequences serves several in a row.
fn at_shared(view: View, place: Place, i: u32) -> u32 {
    return address(view, vec4u(i, place.head % view.ne.y, place.token, place.sequence / (params.sequences / view.ne.w)));
}

fn decay_at(place: Place, i: u32) -> f32 {
    return libm_expf(g_load(at_token(params.g, place, i)));
}

fn head_inputs(place: Place, i: u32) -> array<f32, VECTORS> {
    return array(q_load(at_shared(params.q, place, i)), k_load(at_shared(params.k, place, i)), {{ "decay_at(place, i)" if by_element }});
}

fn row_inputs(place: Place) -> vec4f {
    let value = v_load(at_token(params.v, place, place.row));
    return vec4f(value, beta_load(at_token(params.beta, place, 0u)), {{ "0.0" if by_element else "decay_at(place, 0u)" }}, 0.0);
}

fn advance(place: Place, inputs: vec4f) -> f32 {
    {% call repeat("slot", (length + 7) // 8) %}
    own[slot] = exact_mul(own[slot], {{ "vector_at(DECAY, slot)" if by_element else "inputs.z" }});
    {% endcall %}
    let delta = exact_mul(exact_sub(inputs.x, row_dot(own, K)), inputs.y);
    {% call repeat("slot", (length + 7) // 8) %}
    own[slot] = exact_fma(vector_at(K, slot), delta, own[slot]);
    {% endcall %}
    return exact_mul(row_dot(own, Q), params.scale);
}
