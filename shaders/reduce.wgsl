{# Macros for a workgroup that works on one row. Every thread must call the functions that they define. #}

{# Defines NAME(thread, value), which combines all threads' values in no particular order and gives each the result. #}
{% macro across_threads(name, type, combine) %}
const_assert THREADS == (THREADS & 0x554u);  // a power of four
var<workgroup> {{ name }}_values: array<{{ type }}, THREADS>;

fn {{ name }}(thread: u32, value: {{ type }}) -> {{ type }} {
    var part = value;
    {{ name }}_values[thread] = value;
    for (var count = kept_as_loop(THREADS / 4u); count > 0u; count /= 4u) {
        workgroupBarrier();
        if (thread < count) {
            let others = {{ combine }}({{ name }}_values[thread + 2u * count], {{ name }}_values[thread + 3u * count]);
            part = {{ combine }}({{ combine }}(part, {{ name }}_values[thread + count]), others);
            {{ name }}_values[thread] = part;
        }
    }
    return workgroupUniformLoad(&{{ name }}_values[0]);
}
{% endmacro %}

{#
Defines NAME(thread, row, count) -> f32: `finish` of the CPU's f64 sum of `count` floats in order, rounded to f32.

Adding in order is slow, so the threads add in parallel and bound how far the CPU's sum can be from theirs. Only if
the two ends of that interval round to different floats does one thread add in order.

  load      a function (row, i) -> f32. `row` means nothing here.
  square    whether a term is the square of what it gives
  signed    whether terms can be negative
  finish    an expression in the Wide `sum` and `count`, which must not magnify a relative error
  run       if the CPU sums runs of this many terms from zero, and then sums those
  batch     how many loads a thread has in flight
  quads     a function (row, i) -> vec4f that gives four terms at once, for a count that is a multiple of four
#}
{% macro ordered_sum(name, load, finish="sum", square=false, signed=false, run="count", batch=4, quads=none) %}
{{ use("ops/ordered_sum") }}

fn {{ name }}_term(x: f32) -> Wide {
    return widen({{ "exact_mul(x, x)" if square else "x" }});
}

fn {{ name }}_finish(sum: Wide, count: u32) -> Wide {
    return {{ finish }};
}

fn {{ name }}_in_order(thread: u32, row: u32, count: u32) -> Wide {
    for (var first = 0u; first < count; first += THREADS) {
        stage_term(thread, {{ name }}_term({{ load }}(row, min(first + thread, count - 1u))));
        add_staged_terms(thread, first, count, {{ run }});
    }
    return sum_of_staged_terms();
}

fn {{ name }}(thread: u32, row: u32, count: u32) -> f32 {
    var sum = Wide();
    var span = vec2u();
    let loads = count{{ " / 4u" if quads else "" }};
    for (var first = thread; first < loads; first += {{ batch }}u * THREADS) {
{% for i in range(batch) %}
        let x{{ i }} = select({{ "vec4f()" if quads else "0.0" }}, {{ quads or load }}(row, min(first + {{ i }}u * THREADS, loads - 1u)), first + {{ i }}u * THREADS < loads);
{% endfor %}
{% for i in range(batch) %}
{% for x in (["x%d.x", "x%d.y", "x%d.z", "x%d.w"] if quads else ["x%d"]) %}
        sum = wide_add(sum, {{ "rough_square" if square else "widen" }}({{ x % i }}));
        span = max(span, digit_span({{ x % i }}));
{% endfor %}
{% endfor %}
    }
    sum = sum_of_threads(thread, sum);
    var doubt = {{ "doubt_of_squares(roundings(count, %s), sum)" % run if square else "roundings(count, %s)" % run }};
{% if signed %}
    doubt = doubt_with_signs(doubt, count, sum, span_of_threads(thread, span));
{% endif %}
    var result = {{ name }}_finish(sum, count);
    if (is_rare(!is_settled(sum, result, doubt))) {
        result = {{ name }}_finish({{ name }}_in_order(thread, row, count), count);
    }
    return narrow(result);
}
{% endmacro %}

{#
Defines NAME(row, i), a `load` for the loops that add up each register of `vector` elements in f32, upper half
onto lower, and take the last elements singly. No element is negative. There are register_terms(length) terms.
#}
{% macro register_sums(name, element, length) %}
fn register_terms(length: u32) -> u32 {
    return length / {{ vector }}u + length % {{ vector }}u;
}

fn {{ name }}(row: u32, i: u32) -> f32 {
    let registers = {{ length }} / {{ vector }}u;
    let first = select(registers * {{ vector - 1 }}u + i, i * {{ vector }}u, i < registers);
    var lanes: array<f32, {{ vector }}>;
    for (var lane = 0u; lane < select(1u, {{ vector }}u, i < registers); lane++) {
        lanes[lane] = {{ element }}(row, first + lane);
    }
    for (var distance = {{ vector // 2 }}u; distance > 0u; distance /= 2u) {
        for (var lane = 0u; lane < distance; lane++) {
            lanes[lane] = exact_add(lanes[lane], lanes[lane + distance]);
        }
    }
    return lanes[0];
}
{% endmacro %}
