// ggml_compute_forward_ssm_scan: state = fma(state, exp(step * A), B * (x * step)), and the output is state . C.
// A head here is one of ggml's groups, whose rows share B and C. Mamba-1 has an A for each element.
{% set slots = (length + 7) // 8 %}
{{ use("ops/recurrent/scan", vectors=2, by_columns=false) }}
{{ use("libm/expf") }}
{{ use("libm/logf") }}
{% for name in ("x", "dt", "a", "b", "c") %}
{{ use("view/load", view=name) }}
{% endfor %}
{{ binding("ids") }}

{% if by_element %}
fn row_decay(step: f32, rates: u32) -> f32 { return 0.0; }
fn decay_of(slot: u32, inputs: vec4f) -> f32 {
    let rate = a_load(bitcast<u32>(inputs.w) + 4u * min(slot * 8u + lane, LENGTH - 1u));
    return libm_expf(exact_mul(inputs.x, rate));
}
{% else %}
fn row_decay(step: f32, rates: u32) -> f32 { return libm_expf(exact_mul(step, a_load(rates))); }
fn decay_of(slot: u32, inputs: vec4f) -> f32 { return inputs.z; }
{% endif %}

const B = 0u;
const C = 1u;

fn first_state(position: Position) -> u32 {
    let id = min(ids[params.ids.start / 4u + position.sequence], params.state.ne.w - 1u);
    return params.state.start + 4u * head_word(Position(0u, position.head, 0u, id));
}

fn head_inputs(position: Position, i: u32) -> array<f32, VECTORS> {
    return array(b_load(at_token(params.b, position, i)), c_load(at_token(params.c, position, i)));
}

// The step, x times the step, the decay of a whole row, and the bits of where the row's A lies.
fn row_inputs(position: Position) -> vec4f {
    let channel = position.head * params.rows + position.row;
    let head = channel / params.x.ne.x;
    let raw = dt_load(address(params.dt, vec4u(head, position.token, position.sequence, 0u)));
    let step = select(libm_logf(fast_add(libm_expf(raw), 1.0)), raw, greater(raw, 20.0));
    let input = x_load(address(params.x, vec4u(0u, 0u, position.token, position.sequence)) + 4u * channel);
    let rates = address(params.a, vec4u(0u, head, 0u, 0u));
    let decay = row_decay(step, rates);
    return vec4f(step, exact_mul(input, step), decay, bitcast<f32>(rates));
}

fn advance(position: Position, inputs: vec4f) -> f32 {
    {% call repeat("slot", slots) %}
    let decay = decay_of(slot, inputs);
    row_part[slot] = exact_fma(row_part[slot], decay, exact_mul(vector_at(B, slot), inputs.y));
    {% endcall %}
    return row_dot(row_part, C);
}
