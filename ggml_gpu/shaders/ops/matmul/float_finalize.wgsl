// The FINALIZE pass: adds the slices of the temp buffer, for CPU threads as ((t0 + t1) + t2) + ...
{% include "ops/matmul/float_sums.wgsl" %}
{% include "ops/matmul/float_fold.wgsl" %}
{{ binding("temp", "f32") }}

fn chain_sum(output: u32, at: vec2u, chain: u32) -> f32 {
    return temp[chain * params.temp.ne.x + output];
}

fn run(group: u32, thread: u32) {
    let output = group * THREADS + thread;
    if (output < params.temp.ne.x) {
        let index = unravel(output, params.out.ne);
        let at = operands_of(index);
{% if lanes and lanes.wide_parts == 2 %}
        var sum = widen(0.0);
        for (var first = 0u; first < chains(); first += chains() / 2u) {
            sum = wide_add(sum, widen(fold_subtree(output, at, first, chains() / 2u)));
        }
        store(index, add_wide_tail(at, sum));
{% else %}
        store(index, add_tail(at, fold(output, at)));
{% endif %}
    }
}
