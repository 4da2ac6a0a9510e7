// The factor of ggml_compute_forward_rms_norm: f32 squares summed in order in f64, divided by their count in f64,
// and 1 / sqrt(mean + eps) in f32. The kernel defines rms_element(row: u32, i: u32) -> f32, and has any THREADS.
{% from "reduce.wgsl" import ordered_sum with context %}
{{ use("ops/inverse_deviation") }}
{{ ordered_sum("mean_square", "rms_element", finish="wide_mean(sum, count)", square=true, **(rms_loads if rms_loads is defined else {})) }}

// Every thread of the workgroup calls this and gets the result. All reading of the row is over when it returns.
fn rms_scale(thread: u32, row: u32, count: u32, eps: f32) -> f32 {
    return inverse_deviation(mean_square(thread, row, count), eps);
}
