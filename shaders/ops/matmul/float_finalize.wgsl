// The FINALIZE pass of 2023's ggml_compute_forward_mul_mat_f32, and the end of any float product whose chains were
// summed apart: a thread adds an output's slices of `temp` in float_order's tree, and then the tail.
{{ use("ops/matmul/float_sums") }}
{{ use("ops/matmul/epilogue") }}
{{ use("ops/matmul/float_fold") }}
{{ binding("temp", "f32") }}
const AFTER_FAST_PASS = {{ redo }};  // which left NaN where it could not be exact

{% if lanes and lanes.wide_parts == 2 %}
// The tree's last round is in f64.
fn total(output: u32, at: vec2u) -> f32 {
    var sum = widen(0.0);
    for (var first = 0u; first < chains(); first += chains() / 2u) {
        sum = wide_add(sum, widen(fold_subtree(output, at, first, chains() / 2u)));
    }
    return add_wide_tail(at, sum);
}
{% else %}
fn total(output: u32, at: vec2u) -> f32 {
    return add_tail(at, fold(output, at));
}
{% endif %}

fn chain_sum(output: u32, at: vec2u, chain: u32) -> f32 {
    let sum = temp[chain * params.temp.ne.x + output];
    if (AFTER_FAST_PASS && GUARDED && is_nan(sum)) {
        return exact_steps(at, chain, 0u, chain_length(chain), from_bits(0u));
    }
    return sum;
}

fn kernel(group: u32, thread: u32) {
    let output = group * THREADS + thread;
    if (output < params.temp.ne.x) {
        let index = output_index(output);
        finish(index, total(output, operands_of(index)));
    }
}
