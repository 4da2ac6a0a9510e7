// ggml_compute_forward_norm for dense rows. The sum is in order in f64, and is rounded before it is divided.
// ggml_vec_cvar_f32 adds the squares of each register in f32, and those sums in order in f64.
{{ use("ops/row") }}
{{ use("ops/scale_row") }}
{{ use("ops/inverse_deviation") }}
{{ use("reduce/ordered_sum", name="row_sum", load="element", signed=true) }}
{{ use("reduce/register_sums", load="squared_deviation") }}
{{ use("reduce/ordered_sum", name="variance", load="register_sum", finish="wide_mean(sum, params.a.ne.x)", batch=1) }}

var<private> mean: f32;

fn squared_deviation(row: u32, i: u32) -> f32 {
    let deviation = exact_sub(element(row, i), mean);
    return exact_mul(deviation, deviation);
}

fn kernel(group: u32, thread: u32) {
    let index = row_index(group);
    let row = address(params.a, index);
    let count = params.a.ne.x;
    mean = exact_div(row_sum(thread, row, count), from_int(i32(count)));
    scale_row(thread, index, true, mean, inverse_deviation(variance(thread, row, register_terms(count)), params.eps));
}
