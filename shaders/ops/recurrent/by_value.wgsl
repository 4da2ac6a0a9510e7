// What RWKV and gated linear attention share: each row of a head's state takes one element of `v`.
{{ use("ops/recurrent/scan", vectors=vectors, by_columns=by_columns) }}
{% for name in types if name not in ("state", "out") %}
{{ use("view/load", view=name) }}
{% endfor %}

fn first_state(position: Position) -> u32 {
    return params.state.start + 4u * head_word(position);
}

fn row_inputs(position: Position) -> vec4f {
    return vec4f(v_load(at_token(params.v, position, position.row)));
}
