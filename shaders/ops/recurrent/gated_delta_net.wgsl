// ggml_compute_forward_gated_delta_net. A row decays by exp(g); with delta = (v - row . k) * beta
// it becomes fma(k, delta, row); and its output is (row . q) * scale.
{% set slots = (length + 7) // 8 %}
{{ use("ops/recurrent/scan", vectors=3 if by_element else 2, by_columns=false) }}
{{ use("libm/expf") }}
{% for name in ("q", "k", "v", "g", "beta") %}
{{ use("view/load", view=name) }}
{% endfor %}

// Each element of a row has its own decay, which is then a third vector, or else the whole row has one.
{% if by_element %}
fn head_inputs(position: Position, i: u32) -> array<f32, VECTORS> {
    return array(q_at(position, i), k_at(position, i), decay_at(position, i));
}
fn row_decay(position: Position) -> f32 { return 0.0; }
fn decay_of(slot: u32, inputs: vec4f) -> f32 { return vector_at(DECAY, slot); }
{% else %}
fn head_inputs(position: Position, i: u32) -> array<f32, VECTORS> {
    return array(q_at(position, i), k_at(position, i));
}
fn row_decay(position: Position) -> f32 { return decay_at(position, 0u); }
fn decay_of(slot: u32, inputs: vec4f) -> f32 { return inputs.z; }
{% endif %}

const Q = 0u;
const K = 1u;
const DECAY = 2u;

fn first_state(position: Position) -> u32 {
    return params.state.start + 4u * head_word(position);
}

// The heads of q and k repeat in turn, and each of their sequences serves several consecutive ones.
fn at_shared(view: View, position: Position, i: u32) -> u32 {
    let head = position.head % view.ne.y;
    return address(view, vec4u(i, head, position.token, position.sequence / (params.sequences / view.ne.w)));
}

fn q_at(position: Position, i: u32) -> f32 { return q_load(at_shared(params.q, position, i)); }
fn k_at(position: Position, i: u32) -> f32 { return k_load(at_shared(params.k, position, i)); }

fn decay_at(position: Position, i: u32) -> f32 {
    return libm_expf(g_load(at_token(params.g, position, i)));
}

fn row_inputs(position: Position) -> vec4f {
    let value = v_load(at_token(params.v, position, position.row));
    return vec4f(value, beta_load(at_token(params.beta, position, 0u)), row_decay(position), 0.0);
}

fn advance(position: Position, inputs: vec4f) -> f32 {
    {% call repeat("slot", slots) %}
    row_part[slot] = exact_mul(row_part[slot], decay_of(slot, inputs));
    {% endcall %}
    let delta = exact_mul(exact_sub(inputs.x, row_dot(row_part, K)), inputs.y);
    {% call repeat("slot", slots) %}
    row_part[slot] = exact_fma(vector_at(K, slot), delta, row_part[slot]);
    {% endcall %}
    return exact_mul(row_dot(row_part, Q), params.scale);
}
