// What the recurrences share. Their state is rows of LENGTH floats, each of which goes through the tokens
// on its own. Eight threads keep a row in registers, and the rows of a head share each token's VECTORS vectors.
// `out` has an output for each row and token, then the last state, then the states of the tokens before it.
//
// The including kernel sets `vectors` and `by_columns`, and supplies
//   first_state(Place) -> u32                   the byte at which the head's state starts in `state`
//   head_inputs(Place, i) -> array<f32, VECTORS> element i of the token's vectors
//   row_inputs(Place) -> vec4f                  what else a row needs for the token
//   advance(Place, inputs) -> f32               which changes `own` and gives the output
{{ use("ops/serial_sum") }}
{{ use("view/load", view="state") }}
{{ binding("out", "f32") }}

{% set slots = (length + 7) // 8 %}
{% set lanes = 2 ** (tree | length) %}
{% set body = length // lanes * lanes if tree else 0 %}
const LENGTH = {{ length }}u;
const SLOTS = {{ slots }}u;
const VECTORS = {{ vectors }}u;
const BODY = {{ body }}u;  // the elements that the CPU sums in lanes; it adds the others one by one
const ROWS = THREADS / 8u;
const STAGE = {{ stage }}u;  // tokens whose inputs are made at once

struct Place {
    row: u32,
    head: u32,
    token: u32,
    sequence: u32,
}

alias Part = array<f32, SLOTS>;  // of a row: slot s is element 8 * s + lane

var<private> own: Part;
var<private> lane: u32;
var<private> seat: u32;  // the row within the workgroup
var<private> staged_token: u32;
var<private> turn: u32;

var<workgroup> staged_vectors: array<array<array<f32, SLOTS * 8u>, VECTORS>, STAGE>;
var<workgroup> staged_inputs: array<array<vec4f, ROWS>, STAGE>;
// Eight sums of lanes, then the elements past BODY. Dot products take the two copies in turn, which saves a barrier.
var<workgroup> exchange: array<array<array<f32, 9u + SLOTS * 8u - BODY>, ROWS>, 2>;

fn vector_at(vector: u32, slot: u32) -> f32 {
    return staged_vectors[staged_token][vector][slot * 8u + lane];
}

// Where the token's element i lies in a view of (element, head, token, sequence).
fn at_token(view: View, place: Place, i: u32) -> u32 {
    return address(view, vec4u(i, place.head, place.token, place.sequence));
}

// The row's dot product with a vector, in the order of ggml_vec_dot_f32. Each of the row's threads gets it.
fn row_dot(part: Part, vector: u32) -> f32 {
    var values = part;
    turn ^= 1u;
{% if body %}
    var sums = array<f32, {{ lanes // 8 }}>({{ "from_bits(0u), " * (lanes // 8) }});
    {% call repeat("slot", body // 8) %}
    sums[slot % {{ lanes // 8 }}u] = exact_fma(values[slot], vector_at(vector, slot), sums[slot % {{ lanes // 8 }}u]);
    {% endcall %}
    {% for distance in tree if distance >= 8 %}
    {% call repeat("i", distance // 8) %}
    sums[i] = exact_add(sums[i], sums[i + {{ distance // 8 }}u]);
    {% endcall %}
    {% endfor %}
    exchange[turn][seat][lane] = sums[0];
{% endif %}
    {% call repeat("slot", slots - body // 8) %}
    exchange[turn][seat][8u + slot * 8u + lane] = values[BODY / 8u + slot];
    {% endcall %}
    workgroupBarrier();

    var total = from_bits(0u);
{% if body %}
    var eight: array<f32, 8>;
    {% call repeat("leaf", 8) %}
    eight[leaf] = exchange[turn][seat][dot(vec3u(leaf / 4u, leaf / 2u % 2u, leaf % 2u), vec3u({{ tree[-3:] | join("u, ") }}u))];
    {% endcall %}
    {% for distance in (4, 2, 1) %}
    {% call repeat("i", distance) %}
    eight[i] = exact_add(eight[i], eight[i + {{ distance }}u]);
    {% endcall %}
    {% endfor %}
    total = eight[0];
{% endif %}
    for (var i = BODY; i < LENGTH; i++) {
        let x = exchange[turn][seat][8u + i - BODY];
        let y = staged_vectors[staged_token][vector][i];
        total = {{ "add_product(total, x, y, i, LENGTH)" if tail_vector > 1 else "exact_fma(x, y, total)" }};
    }
    return total;
}

// A slot's word within its head's state.
fn state_word(row: u32, slot: u32) -> u32 {
    let i = min(slot * 8u + lane, LENGTH - 1u);
    return {{ "i * params.rows + row" if by_columns else "row * LENGTH + i" }};
}

fn head_word(place: Place) -> u32 {
    return (place.sequence * params.heads + place.head) * params.rows * LENGTH;
}

// The word at which the head's state starts in `out`, as it was `age` tokens before the end.
fn kept_state(place: Place, age: u32) -> u32 {
    let all_rows = params.sequences * params.heads * params.rows;
    return params.out.start / 4u + all_rows * (params.tokens + age * LENGTH) + head_word(place);
}

fn keep_state(place: Place, age: u32) {
    let start = kept_state(place, age);
    {% call repeat("slot", slots) %}
    if (slot * 8u + lane < LENGTH) {
        out[start + state_word(place.row, slot)] = own[slot];
    }
    {% endcall %}
}

fn stage_inputs(first: Place, count: u32, thread: u32) {
    var place = first;
    for (var item = thread; item < count * LENGTH; item += THREADS) {
        place.token = first.token + item / LENGTH;
        let inputs = head_inputs(place, item % LENGTH);
        {% for vector in range(vectors) %}
        staged_vectors[item / LENGTH][{{ vector }}][item % LENGTH] = inputs[{{ vector }}];
        {% endfor %}
    }
    if (lane < count) {
        place.token = first.token + lane;
        staged_inputs[lane][seat] = row_inputs(place);
    }
}

// Takes the tokens from `params.first` to `params.last`, and goes on from the state that the dispatch before left.
fn run(group: u32, thread: u32) {
    lane = thread % 8u;
    seat = thread / 8u;
    let at = unravel(group, vec4u(ceil_div(params.rows, ROWS), params.heads, params.sequences, 1u));
    let row = at.x * ROWS + seat;
    let writes = row < params.rows;
    var place = Place(min(row, params.rows - 1u), at.y, params.first, at.z);
    if (params.first == 0u) {
        let start = first_state(place);
        {% call repeat("slot", slots) %}
        own[slot] = state_load(start + 4u * state_word(place.row, slot));
        {% endcall %}
    } else {
        {% call repeat("slot", slots) %}
        own[slot] = out[kept_state(place, 0u) + state_word(place.row, slot)];
        {% endcall %}
    }
    while (place.token < params.last) {
        let count = min(STAGE, params.last - place.token);
        stage_inputs(place, count, thread);
        workgroupBarrier();
        for (staged_token = 0u; staged_token < count; staged_token++) {
            let output = advance(place, staged_inputs[staged_token][seat]);
            let head = (place.sequence * params.tokens + place.token) * params.heads + place.head;
            if (writes && lane == 0u) {
                out[params.out.start / 4u + head * params.rows + row] = output;
            }
            place.token++;
            let age = params.tokens - place.token;
            if (writes && age > 0u && age < params.kept) {
                keep_state(place, age);
            }
        }
        workgroupBarrier();
    }
    if (writes) {
        keep_state(place, 0u);
    }
}
