// The slow path of ordered_sum: the threads stage a term each, and one thread adds those in the CPU's order.
{{ use("arith/wide") }}

var<workgroup> staged_terms: array<Wide, THREADS>;
var<workgroup> finished_segments: Wide;
var<workgroup> current_segment: Wide;

fn stage_term(thread: u32, term: Wide) {
    staged_terms[thread] = term;
    workgroupBarrier();
}

// The threads take turns, because lavapipe leaves every loop of an invocation after 65,535 iterations in all.
fn add_staged_terms(thread: u32, first: u32, count: u32, segment: u32) {
    if (thread == first / THREADS % THREADS) {
        var segments = select(finished_segments, Wide(), first == 0u);
        var sum = select(current_segment, Wide(), first == 0u);
        var left = segment - first % segment;
        for (var i = 0u; i < min(count - first, THREADS); i++) {
            sum = wide_add(sum, staged_terms[i]);
            left--;
            if (left == 0u) {
                segments = wide_add(segments, sum);
                sum = Wide();
                left = segment;
            }
        }
        finished_segments = segments;
        current_segment = sum;
    }
    workgroupBarrier();
}

fn sum_of_staged_terms() -> Wide {
    return finished_segments;
}

// A `finish` for ordered_sum.
fn wide_mean(sum: Wide, count: u32) -> Wide {
    return wide_div(sum, wide_from_int(i32(count)));
}
