// The factor of ggml_compute_forward_rms_norm: f32 squares summed in order in f64, divided by their count in f64,
// and 1 / sqrt(mean + eps) in f32. `load`, `load4` and `batch` are as for reduce/ordered_sum.
{{ use("ops/inverse_deviation") }}
{{ use("reduce/ordered_sum", name="mean_square", load=load, load4=load4, batch=batch,
    finish="wide_mean(sum, count)", square=true) }}

// Every thread of the workgroup calls this and gets the result. All reading of the row is over when it returns.
fn rms_scale(thread: u32, row: u32, count: u32, eps: f32) -> f32 {
    return inverse_deviation(mean_square(thread, row, count), eps);
}
