// ggml_compute_forward_sum_rows and _mean: in order in f64, rounded, and divided in f32. One workgroup takes a row.
{{ use("ops/row") }}
{{ use("view/store") }}
{{ use("reduce/ordered_sum", name="row_sum", load="element", signed=true) }}

fn kernel(group: u32, thread: u32) {
    let index = row_index(group);
    let sum = row_sum(thread, address(params.a, index), params.a.ne.x);
    if (thread == 0u) {
        out_store(address(params.out, index), exact_div(sum, from_int(i32(params.divisor))));
    }
}
