// ggml_compute_forward_group_norm, one workgroup to a group of channels. The elements, and then their f32 squared
// deviations, are summed in order in f64 along each row, and the rows' sums likewise. Both means divide in f64.
{{ use("ops/flat") }}
{{ use("view/store") }}
{{ use("ops/inverse_deviation") }}
{{ use("reduce/ordered_sum", name="group_mean", load="element",
    finish="wide_mean(sum, count)", signed=true, segment="params.a.ne.x") }}
{{ use("reduce/ordered_sum", name="variance", load="deviation",
    finish="wide_mean(sum, count)", square=true, segment="params.a.ne.x") }}

var<private> mean: f32;

fn deviation(first: u32, i: u32) -> f32 {
    return exact_sub(element(first, i), mean);
}

fn kernel(group: u32, thread: u32) {
    let ne = params.a.ne;
    let per_batch = ceil_div(ne.z, params.channels);
    let channel = group % per_batch * params.channels;
    let first = (group / per_batch * ne.z + channel) * ne.y * ne.x;
    let count = min(params.channels, ne.z - channel) * ne.y * ne.x;
    mean = group_mean(thread, first, count);
    let scale = inverse_deviation(variance(thread, first, count), params.eps);
    for (var i = thread; i < count; i += THREADS) {
        out_store(flat_address(params.out, first + i), exact_mul(deviation(first, i), scale));
    }
}
