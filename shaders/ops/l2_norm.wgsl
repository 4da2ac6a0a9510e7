// ggml_compute_forward_l2_norm: f32 squares summed in order in f64, and 1 / fmaxf(sqrt(f32(sum)), eps).
{{ use("ops/row") }}
{{ use("ops/scale_row") }}
{{ use("reduce/ordered_sum", name="sum_of_squares", load="element", square=true) }}

fn kernel(group: u32, thread: u32) {
    let index = row_index(group);
    let size = exact_sqrt(sum_of_squares(thread, address(params.a, index), params.a.ne.x));
    scale_row(thread, index, false, 0.0, exact_div(1.0, x86_max(size, params.eps)));
}
