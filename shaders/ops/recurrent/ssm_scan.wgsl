// ggml_compute_forward_ssm_scan: state = fma(state, exp(step * A), B * (x * step)), and the output is state . C.
// A head here is one of ggml's groups, whose rows share B and C. Mamba-1 has an A for each element.
{{ use("ops/recurrent/scan", vectors=2, by_columns=false) }}
{{ use("libm/expf") }}
{{ use("libm/logf") }}
{% for name in ("x", "dt", "a", "b", "c") %}
{{ use("view/load", view=name) }}
{% endfor %}
{{ binding("ids") }}

const B = 0u;
const C = 1u;

fn first_state(place: Place) -> u32 {
    let id = min(ids[params.ids.start / 4u + place.sequence], params.state.ne.w - 1u);
    return params.state.start + 4u * head_word(Place(0u, place.head, 0u, id));
}

fn head_inputs(place: Place, i: u32) -> array<f32, VECTORS> {
    return array(b_load(at_token(params.b, place, i)), c_load(at_token(params.c, place, i)));
}

// The step, x times the step, the decay of a whole row, and the bits of where the row's A lies.
fn row_inputs(place: Place) -> vec4f {
    let channel = place.head * params.rows + place.row;
    let head = channel / params.x.ne.x;
    let raw = dt_load(address(params.dt, vec4u(head, place.token, place.sequence, 0u)));
    let step = select(libm_logf(fast_add(libm_expf(raw), 1.0)), raw, greater(raw, 20.0));
    let input = x_load(address(params.x, vec4u(0u, 0u, place.token, place.sequence)) + 4u * channel);
    let rates = address(params.a, vec4u(0u, head, 0u, 0u));
    let decay = {{ "0.0" if by_element else "libm_expf(exact_mul(step, a_load(rates)))" }};
    return vec4f(step, exact_mul(input, step), decay, bitcast<f32>(rates));
}

fn advance(place: Place, inputs: vec4f) -> f32 {
    {% call repeat("slot", (length + 7) // 8) %}
    {% if by_element %}
    let rate = a_load(bitcast<u32>(inputs.w) + 4u * min(slot * 8u + lane, LENGTH - 1u));
    let decay = libm_expf(exact_mul(inputs.x, rate));
    {% else %}
    let decay = inputs.z;
    {% endif %}
    own[slot] = exact_fma(own[slot], decay, exact_mul(vector_at(B, slot), inputs.y));
    {% endcall %}
    return row_dot(own, C);
}
