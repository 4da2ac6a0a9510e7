// What the recurrences share. Their state is rows of LENGTH floats, each of which goes through the tokens
// on its own. Eight threads keep a row in registers, and the rows of a head share each token's VECTORS vectors.
// `out` has an output for each row and token, then the last state, then the states of the tokens before it.
//
// The op passes `vectors`, and `by_columns` if its rows are the columns of the stored state. It supplies
//   first_state(Position) -> u32                      the byte at which the head's state starts in `state`
//   head_inputs(Position, i) -> array<f32, VECTORS>   element i of the token's vectors
//   row_inputs(Position) -> vec4f                     what else a row needs for the token
//   advance(Position, inputs) -> f32                  which changes `row_part` and gives the output
{{ use("ops/serial_sum") }}
{{ use("view/load", view="state") }}
{{ binding("out", "f32") }}

{% set slots = (length + 7) // 8 %}
{% set lanes = 2 ** (tree | length) %}
{% set in_lanes = length // lanes * lanes if tree else 0 %}
const LENGTH = {{ length }}u;
const SLOTS = {{ slots }}u;
const VECTORS = {{ vectors }}u;
const IN_LANES = {{ in_lanes }}u;  // the elements that the CPU sums in lanes; it adds the others one by one
const ROWS = THREADS / 8u;
const STAGE = {{ stage }}u;  // tokens whose inputs are made at once

struct Position {
    row: u32,
    head: u32,
    token: u32,
    sequence: u32,
}

alias Part = array<f32, SLOTS>;  // of a row: slot s is element 8 * s + lane

var<private> row_part: Part;
var<private> lane: u32;
var<private> local_row: u32;  // the row within the workgroup
var<private> staged_token: u32;
var<private> parity: u32;  // of `exchange`

var<workgroup> staged_vectors: array<array<array<f32, SLOTS * 8u>, VECTORS>, STAGE>;
var<workgroup> staged_inputs: array<array<vec4f, ROWS>, STAGE>;
// Eight sums of lanes, then the elements past IN_LANES.
// Dot products take the two copies in turn, which saves a barrier.
var<workgroup> exchange: array<array<array<f32, 9u + SLOTS * 8u - IN_LANES>, ROWS>, 2>;

fn vector_at(vector: u32, slot: u32) -> f32 {
    return staged_vectors[staged_token][vector][slot * 8u + lane];
}

// Where the token's element i lies in a view of (element, head, token, sequence).
fn at_token(view: View, position: Position, i: u32) -> u32 {
    return address(view, vec4u(i, position.head, position.token, position.sequence));
}

// The row's dot product with a vector, in the order of ggml_vec_dot_f32. Each of the row's threads gets it.
fn row_dot(part: Part, vector: u32) -> f32 {
    var values = part;
    parity ^= 1u;
{% if in_lanes %}
    var sums = array<f32, {{ lanes // 8 }}>({{ "from_bits(0u), " * (lanes // 8) }});
    {% call repeat("slot", in_lanes // 8) %}
    sums[slot % {{ lanes // 8 }}u] = exact_fma(values[slot], vector_at(vector, slot), sums[slot % {{ lanes // 8 }}u]);
    {% endcall %}
    {% for distance in tree if distance >= 8 %}
    {% call repeat("i", distance // 8) %}
    sums[i] = exact_add(sums[i], sums[i + {{ distance // 8 }}u]);
    {% endcall %}
    {% endfor %}
    exchange[parity][local_row][lane] = sums[0];
{% endif %}
    {% call repeat("slot", slots - in_lanes // 8) %}
    exchange[parity][local_row][8u + slot * 8u + lane] = values[IN_LANES / 8u + slot];
    {% endcall %}
    workgroupBarrier();

    var total = from_bits(0u);
{% if in_lanes %}
    var eight: array<f32, 8>;
    {% call repeat("leaf", 8) %}
    let source = dot(vec3u(leaf / 4u, leaf / 2u % 2u, leaf % 2u), vec3u({{ tree[-3:] | join("u, ") }}u));
    eight[leaf] = exchange[parity][local_row][source];
    {% endcall %}
    {% for distance in (4, 2, 1) %}
    {% call repeat("i", distance) %}
    eight[i] = exact_add(eight[i], eight[i + {{ distance }}u]);
    {% endcall %}
    {% endfor %}
    total = eight[0];
{% endif %}
    for (var i = IN_LANES; i < LENGTH; i++) {
        let x = exchange[parity][local_row][8u + i - IN_LANES];
        let y = staged_vectors[staged_token][vector][i];
        total = {{ "add_product(total, x, y, i >= IN_LANES + %du)" % rounded if rounded else "exact_fma(x, y, total)" }};
    }
    return total;
}

// A slot's word within its head's state.
fn state_word(row: u32, slot: u32) -> u32 {
    let i = min(slot * 8u + lane, LENGTH - 1u);
    return {{ "i * params.rows + row" if by_columns else "row * LENGTH + i" }};
}

fn head_word(position: Position) -> u32 {
    return (position.sequence * params.heads + position.head) * params.rows * LENGTH;
}

// The word at which the head's state starts in `out`, as it was `age` tokens before the end.
fn kept_state(position: Position, age: u32) -> u32 {
    let all_rows = params.sequences * params.heads * params.rows;
    return params.out.start / 4u + all_rows * (params.tokens + age * LENGTH) + head_word(position);
}

fn keep_state(position: Position, age: u32) {
    let start = kept_state(position, age);
    {% call repeat("slot", slots) %}
    if (slot * 8u + lane < LENGTH) {
        out[start + state_word(position.row, slot)] = row_part[slot];
    }
    {% endcall %}
}

fn stage_inputs(first: Position, count: u32, thread: u32) {
    var position = first;
    for (var item = thread; item < count * LENGTH; item += THREADS) {
        position.token = first.token + item / LENGTH;
        let inputs = head_inputs(position, item % LENGTH);
        {% for vector in range(vectors) %}
        staged_vectors[item / LENGTH][{{ vector }}][item % LENGTH] = inputs[{{ vector }}];
        {% endfor %}
    }
    if (lane < count) {
        position.token = first.token + lane;
        staged_inputs[lane][local_row] = row_inputs(position);
    }
}

// Takes the tokens from `params.first` to `params.last`, and goes on from the state that the dispatch before left.
fn kernel(group: u32, thread: u32) {
    lane = thread % 8u;
    local_row = thread / 8u;
    let at = unravel(group, vec4u(ceil_div(params.rows, ROWS), params.heads, params.sequences, 1u));
    let row = at.x * ROWS + local_row;
    let writes = row < params.rows;
    var position = Position(min(row, params.rows - 1u), at.y, params.first, at.z);
    if (params.first == 0u) {
        let start = first_state(position);
        {% call repeat("slot", slots) %}
        row_part[slot] = state_load(start + 4u * state_word(position.row, slot));
        {% endcall %}
    } else {
        {% call repeat("slot", slots) %}
        row_part[slot] = out[kept_state(position, 0u) + state_word(position.row, slot)];
        {% endcall %}
    }
    while (position.token < params.last) {
        let count = min(STAGE, params.last - position.token);
        stage_inputs(position, count, thread);
        workgroupBarrier();
        for (staged_token = 0u; staged_token < count; staged_token++) {
            let output = advance(position, staged_inputs[staged_token][local_row]);
            let head = (position.sequence * params.tokens + position.token) * params.heads + position.head;
            if (writes && lane == 0u) {
                out[params.out.start / 4u + head * params.rows + row] = output;
            }
            position.token++;
            let age = params.tokens - position.token;
            if (writes && age > 0u && age < params.kept) {
                keep_state(position, age);
            }
        }
        workgroupBarrier();
    }
    if (writes) {
        keep_state(position, 0u);
    }
}
