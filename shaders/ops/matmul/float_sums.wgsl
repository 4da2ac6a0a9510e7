// One output of a float product, for every input: its chains, and `add_tail` for the elements that no chain took.
{{ binding("out", "f32") }}
{{ use("ops/matmul/addressing") }}
{{ use("ops/matmul/float_order") }}
{{ use("ops/matmul/float_operands") }}
{{ use("ops/matmul/float_outputs") }}
{% set tails = {"padded": "none", "f32": "f32", "f64": "f64"} %}
{{ use("ops/matmul/orders/tail_" ~ (tails[lanes.tail] if lanes else "none")) }}

// Where an output's rows of a and b start.
fn operands_of(index: vec4u) -> vec2u {
    return vec2u(row_start(index), b_row_start(index));
}

// Takes a chain's sum from step `first` to `last`.
fn exact_steps(at: vec2u, chain: u32, first: u32, last: u32, start: f32) -> f32 {
    var sum = start;
    for (var step = first; step < last; step++) {
        let k = chain_k(chain, step);
        sum = exact_step(a_at(at.x, k), b_at(at.y, k), sum);
    }
    return sum;
}

// The same sum, but faster. Eight steps at a time have no branches, which keeps their loads in flight together.
// An operand that could lead to a subnormal makes the sum NaN, and then all of it is redone.
fn guarded_steps(at: vec2u, chain: u32, first: u32, last: u32, start: f32) -> f32 {
    var sum = guarded(start, -103);
    var step = first;
    for (; step + 8u <= last; step += 8u) {
        {% call repeat("i", 8) %}
        let k = chain_k(chain, step + i);
        sum = fast_step(a_guarded(a_at(at.x, k)), b_guarded(b_at(at.y, k)), sum);
        {% endcall %}
    }
    let redo = GUARDED && is_nan(sum);
    return exact_steps(at, chain, select(step, first, redo), last, select(sum, start, redo));
}
