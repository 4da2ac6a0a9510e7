// What the sums of reduce.wgsl's `ordered_sum` share: the bound on their error, and the way in order.
{% from "reduce.wgsl" import across_threads with context %}
{{ use("arith/wide") }}
{{ across_threads("sum_of_threads", "Wide", "wide_add") }}
{{ across_threads("span_of_threads", "vec2u", "max") }}

// Doubt is how far the CPU's result can be from ours, in units of a double's last place. This much always matters.
const UNSURE = 1u << 29u;

// The roundings that a term can pass through, in the CPU's sum and in ours, with some to spare for the finish.
// Each is at most 2^-53 of the sum of the terms' sizes. So without negative terms, this is the doubt.
fn roundings(count: u32, run: u32) -> u32 {
    var depth = count;
    if (run < count) {
        depth = run + count / run;
    }
    return depth + count / THREADS + THREADS / 16u + 32u;
}

// A square, or if that could be flushed, a number that is as small and is not zero.
fn rough_square(x: f32) -> Wide {
    return widen_normal(select(fast_mul(x, x), 0x1p-126f, FLUSHES && is_below(x, -63)));
}

// From 2^-40 up, what rough_square changed in fewer than 2^32 terms is less than the sum's last place.
fn doubt_of_squares(roundings: u32, sum: Wide) -> u32 {
    return select(roundings, UNSURE, FLUSHES && u32(wide_field(wide_bits(sum)) - 1) < 1023u - 41u);
}

// The places of a float's highest digit and, negated, of its lowest that is set. `max` joins two spans.
fn digit_span(x: f32) -> vec2u {
    let field = max(magnitude(x) >> 23u, 1u);
    let lowest = field + countTrailingZeros(magnitude(x) | SMALLEST_NORMAL);
    return select(vec2u(field + 23u, ~lowest), vec2u(), magnitude(x) == 0u);
}

// Terms that cancel leave an error that is larger beside their sum. But most often no sum of them is rounded at all.
fn doubt_with_signs(roundings: u32, count: u32, sum: Wide, span: vec2u) -> u32 {
    // Place p is worth 2^(p - 150), and the sizes of the terms sum to less than place `top`.
    let top = span.x + 33u - countLeadingZeros(count - 1u);
    if (span.x == 0u || top - ~span.y <= 53u) {
        return 0u;
    }
    let cancelled = u32(max(i32(top) - 150 - (wide_field(wide_bits(sum)) - 1023), 0));
    return select(UNSURE, roundings << cancelled, cancelled + 3u <= countLeadingZeros(roundings));
}

// No order changes a sum that is not finite.
fn is_settled(sum: Wide, result: Wide, doubt: u32) -> bool {
    let bits = wide_bits(result);
    // A normal f32 drops the low 29 bits, so its rounding turns where they are one half. Others take the slow way.
    let from_turn = u32(abs(i32(bits.x % UNSURE) - i32(UNSURE / 2u)));
    let one_float = wide_field(bits) == 0 || (wide_field(bits) > 1023 - 126 && from_turn > doubt);
    return wide_field(wide_bits(sum)) == 2047 || doubt == 0u || (doubt < UNSURE / 4u && one_float);
}

var<workgroup> staged_terms: array<Wide, THREADS>;
var<workgroup> finished_runs: Wide;
var<workgroup> current_run: Wide;

fn stage_term(thread: u32, term: Wide) {
    staged_terms[thread] = term;
    workgroupBarrier();
}

// The threads take turns, because lavapipe leaves every loop of an invocation after 65,535 iterations in all.
fn add_staged_terms(thread: u32, first: u32, count: u32, run: u32) {
    if (thread == first / THREADS % THREADS) {
        var runs = select(finished_runs, Wide(), first == 0u);
        var sum = select(current_run, Wide(), first == 0u);
        var left = run - first % run;
        for (var i = 0u; i < min(count - first, THREADS); i++) {
            sum = wide_add(sum, staged_terms[i]);
            left--;
            if (left == 0u) {
                runs = wide_add(runs, sum);
                sum = Wide();
                left = run;
            }
        }
        finished_runs = runs;
        current_run = sum;
    }
    workgroupBarrier();
}

fn sum_of_staged_terms() -> Wide {
    return finished_runs;
}

fn wide_mean(sum: Wide, count: u32) -> Wide {
    return wide_div(sum, wide_from_int(i32(count)));
}
