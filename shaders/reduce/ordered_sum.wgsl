// Defines `name`(thread, row, count) -> f32: the CPU's serial f64 sum of `count` floats, finished and rounded to f32.
// Every thread of the workgroup must call it, and gets the result.
//
// A serial sum is slow, so the threads add in parallel and bound how far the CPU's sum can be from theirs. Only if
// the two ends of that interval round to different floats are the terms added serially.
//
//   load      a function (row, i) -> f32. `row` is only passed on to it.
//   load4     a function (row, i) -> vec4f that gives four at once, if `count` is a multiple of four
//   square    whether a term is the square of what is loaded
//   signed    whether terms can be negative
//   finish    an expression in the Wide `sum` and `count`, which must not magnify a relative error
//   segment   if the CPU sums each segment of this many terms from zero, and then sums those
//   batch     how many loads a thread has in flight
{% set load4 = load4 | default(none) %}
{% set square = square | default(false) %}
{% set signed = signed | default(false) %}
{% set finish = finish | default("sum") %}
{% set segment = segment | default("count") %}
{% set batch = batch | default(4) %}
{{ use("reduce/error_bound") }}
{{ use("reduce/serial") }}
{{ use("reduce/across_threads", name="sum_of_threads", type="Wide", combine="wide_add") }}
{{ use("reduce/across_threads", name="bit_range_of_threads", type="vec2u", combine="max") }}

fn {{ name }}_term(x: f32) -> Wide {
    return widen({{ "exact_mul(x, x)" if square else "x" }});
}

fn {{ name }}_finish(sum: Wide, count: u32) -> Wide {
    return {{ finish }};
}

fn {{ name }}_serial(thread: u32, row: u32, count: u32) -> Wide {
    for (var first = 0u; first < count; first += THREADS) {
        stage_term(thread, {{ name }}_term({{ load }}(row, min(first + thread, count - 1u))));
        add_staged_terms(thread, first, count, {{ segment }});
    }
    return sum_of_staged_terms();
}

fn {{ name }}(thread: u32, row: u32, count: u32) -> f32 {
    var sum = Wide();
    var range = vec2u();
    let loads = count{{ " / 4u" if load4 else "" }};
    for (var first = thread; first < loads; first += {{ batch }}u * THREADS) {
        {% for i in range(batch) %}
        {% set at = "first + %du * THREADS" % i %}
        let x{{ i }} = select({{ "vec4f()" if load4 else "0.0" }},
            {{ load4 or load }}(row, min({{ at }}, loads - 1u)), {{ at }} < loads);
        {% endfor %}
        {% for i in range(batch) %}
        {% for component in ([".x", ".y", ".z", ".w"] if load4 else [""]) %}
        sum = wide_add(sum, {{ "rough_square" if square else "widen" }}(x{{ i }}{{ component }}));
        range = max(range, bit_range(x{{ i }}{{ component }}));
        {% endfor %}
        {% endfor %}
    }
    sum = sum_of_threads(thread, sum);
    var bound = roundings(count, {{ segment }});
    {% if square %}
    bound = bound_for_squares(bound, sum);
    {% endif %}
    {% if signed %}
    bound = bound_with_signs(bound, count, sum, bit_range_of_threads(thread, range));
    {% endif %}
    var result = {{ name }}_finish(sum, count);
    if (takes_slow_path(!rounds_alike(sum, result, bound))) {
        result = {{ name }}_finish({{ name }}_serial(thread, row, count), count);
    }
    return narrow(result);
}
