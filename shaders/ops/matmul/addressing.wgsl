// Where a product's output and its row of `a` lie. An output's index is (row, column, batch, batch).

{% if stacked | default(1) > 1 %}
// Several matrices are stacked into one, and their results follow each other.
// For the matrix that holds a row, this gives its first row, its number of rows, and its offset in `a`.
fn matrix_holding(row: u32) -> vec3u {
    var found = vec3u(0u, params.rows0, params.offset0);
{% for i in range(1, stacked) %}
    let matrix{{ i }} = vec3u(params.first{{ i }}, params.rows{{ i }}, params.offset{{ i }});
    found = select(found, matrix{{ i }}, row >= params.first{{ i }});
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
const SINGLE_COLUMN = {{ single_column | default(false) }};

// The byte at which the output's row of a starts. Each matrix of a is broadcast to consecutive batches.
fn row_start(index: vec4u) -> u32 {
    let repeats = params.out.ne.zw / params.a.ne.zw;
    return address(params.a, vec4u(0u, index.x, select(index.zw / repeats, vec2u(), SINGLE_COLUMN)));
}

fn store(index: vec4u, value: f32) {
    out[address(params.out, index) / 4u] = value;
}
{% endif %}
