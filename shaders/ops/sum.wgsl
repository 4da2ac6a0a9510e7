// ggml_compute_forward_sum_f32: in order in f64 along each `params.row_length` elements, and those sums likewise.
// One workgroup does it all.
{{ use("ops/flat") }}
{{ use("view/store") }}
{{ use("reduce/ordered_sum", name="total", load="element", signed=true, segment="params.row_length") }}

fn kernel(group: u32, thread: u32) {
    let sum = total(thread, 0u, params.count);
    if (thread == 0u) {
        out_store(params.out.start, sum);
    }
}
