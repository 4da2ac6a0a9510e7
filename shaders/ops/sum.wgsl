// ggml_compute_forward_sum_f32: in order in f64 along each run, and the runs' sums likewise. One workgroup does it all.
{% from "access.wgsl" import float_output with context %}
{% from "reduce.wgsl" import ordered_sum with context %}
{% include "ops/flat.wgsl" %}
{{ float_output() }}
{{ ordered_sum("total", "element", signed=true, run="params.row_length") }}

fn run(group: u32, thread: u32) {
    let sum = total(thread, 0u, params.count);
    if (thread == 0u) {
        out_store(params.out.start, sum);
    }
}
