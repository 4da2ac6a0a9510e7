// The FINALIZE pass: adds the slices of the temp buffer, for CPU threads as ((t0 + t1) + t2) + ...
{{ use("ops/matmul/float_sums") }}
{{ use("ops/matmul/epilogue") }}
{{ use("ops/matmul/float_fold") }}
{{ binding("temp", "f32") }}

fn chain_sum(output: u32, at: vec2u, chain: u32) -> f32 {
    let sum = temp[chain * params.temp.ne.x + output];
{% if redo %}
    // The first pass was fast, and left NaN where it could not be exact.
    if (GUARDED && is_nan(sum)) {
        return exact_steps(at, chain, 0u, chain_length(chain), from_bits(0u));
    }
{% endif %}
    return sum;
}

fn run(group: u32, thread: u32) {
    let output = group * THREADS + thread;
    if (output < params.temp.ne.x) {
        let index = output_index(output);
        let at = operands_of(index);
{% if lanes and lanes.wide_parts == 2 %}
        var sum = widen(0.0);
        for (var first = 0u; first < chains(); first += chains() / 2u) {
            sum = wide_add(sum, widen(fold_subtree(output, at, first, chains() / 2u)));
        }
        finish(index, add_wide_tail(at, sum));
{% else %}
        finish(index, add_tail(at, fold(output, at)));
{% endif %}
    }
}
