// Summing one output of a float product, in the plainest way.
{{ binding("out", "f32") }}
{{ use("ops/matmul/place") }}
{{ use("ops/matmul/float_order") }}
{{ use("ops/matmul/float_operands") }}
{{ use("ops/matmul/float_outputs") }}

// Where an output's rows of a and b start.
fn operands_of(index: vec4u) -> vec2u {
{% if patches %}
    return vec2u(row_start(index), index.z * params.b.ne.y + index.y);
{% else %}
    return vec2u(row_start(index), address(params.b, vec4u(0u, index.yzw)));
{% endif %}
}

fn exact_steps(at: vec2u, chain: u32, first: u32, last: u32, start: f32) -> f32 {
    var sum = start;
    for (var step = first; step < last; step++) {
        let k = chain_k(chain, step);
        sum = exact_step(a_at(at.x, k), b_at(at.y, k), sum);
    }
    return sum;
}

// The same sum. Eight steps at a time go unchecked, which keeps their loads in flight together.
fn steps(at: vec2u, chain: u32, first: u32, last: u32, start: f32) -> f32 {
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

{% if lanes and lanes.tail == "f64" %}
{{ use("arith/wide") }}

fn add_wide_tail(at: vec2u, total: Wide) -> f32 {
    var sum = total;
    for (var k = params.tail; k < params.k; k++) {
        sum = wide_add(sum, widen(exact_mul(a_at(at.x, k), b_at(at.y, k))));
    }
    return narrow(sum);
}
{% endif %}

// Adds the elements that no whole vector took.
fn add_tail(at: vec2u, total: f32) -> f32 {
{% if lanes and lanes.tail == "f64" %}
    let start = select(total, from_bits(0u), {{ lanes.wide_parts > 0 }} && magnitude(total) == 0u);
    if (params.tail == params.k) {
        return start;
    }
    return add_wide_tail(at, widen(start));
{% elif lanes and lanes.tail != "padded" %}
    var sum = total;
    var k = params.tail;
    {% if lanes.tail == "f32" %}
    for (; k < params.k - params.k % {{ lanes.tail_vector }}u; k++) {
        sum = exact_add(sum, exact_mul(a_at(at.x, k), b_at(at.y, k)));
    }
    {% endif %}
    for (; k < params.k; k++) {
        sum = exact_fma(a_at(at.x, k), b_at(at.y, k), sum);
    }
    return sum;
{% else %}
    return total;
{% endif %}
}
