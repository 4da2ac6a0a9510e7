// Where an output's operands lie. An output's index is (row, column, batch, batch).

{% if stacked | default(1) > 1 %}
// Several matrices count as one, and their results follow each other. This is the first row of the one
// that holds a row, its number of rows, and its offset in `a`.
fn matrix_holding(row: u32) -> vec3u {
    var found = vec3u(0u, params.rows0, params.offset0);
{% for i in range(1, stacked) %}
    found = select(found, vec3u(params.first{{ i }}, params.rows{{ i }}, params.offset{{ i }}), row >= params.first{{ i }});
{% endfor %}
    return found;
}

fn row_start(index: vec4u) -> u32 {
    let matrix = matrix_holding(index.x);
    return params.a.start + matrix.z + (index.x - matrix.x) * params.row_size;
}

fn store(index: vec4u, value: f32) {
    let matrix = matrix_holding(index.x);
    out[params.out.start / 4u + matrix.x * params.out.ne.y + index.y * matrix.y + index.x - matrix.x] = value;
}
{% elif "ids" in types %}
{{ use("ops/experts/choice") }}

fn row_start(index: vec4u) -> u32 {
    return address(params.a, vec4u(0u, index.x, matrix_of(index.zw)));
}

fn store(index: vec4u, value: f32) {
    if (is_chosen(index.zw)) {
        out[address(params.out, index) / 4u] = select(value, 0.0, expert_of(index.zw) >= params.no_expert);
    }
}
{% else %}
// The byte at which the output's row of a starts. Each matrix of a serves several batches in a row.
fn row_start(index: vec4u) -> u32 {
    let repeats = params.out.ne.zw / params.a.ne.zw;
    return address(params.a, vec4u(0u, index.x, {{ "vec2u()" if single_column | default(false) else "index.zw / repeats" }}));
}

fn store(index: vec4u, value: f32) {
    out[address(params.out, index) / 4u] = value;
}
{% endif %}
