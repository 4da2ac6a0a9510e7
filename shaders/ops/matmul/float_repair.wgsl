// Follows a fast kernel: redoes each output that came out as NaN with exact arithmetic, and adds the tails.
// Even an empty tail can turn -0 into +0.
{{ use("ops/matmul/float_sums") }}
{{ use("ops/matmul/epilogue") }}
{{ use("ops/matmul/float_fold") }}

fn chain_sum(output: u32, at: vec2u, chain: u32) -> f32 {
    return exact_steps(at, chain, 0u, chain_length(chain), from_bits(0u));
}

fn run(group: u32, thread: u32) {
    let index = output_index(group * THREADS + thread);
    if (index.w >= params.out.ne.w) {
        return;
    }
    var sum = out[address(params.out, index) / 4u];
    let redo = GUARDED && is_nan(sum);
    if (redo || {{ "true" if epilogue else "params.tail < params.k || bitcast<u32>(sum) == SIGN" if lanes else "false" }}) {
        let at = operands_of(index);
        if (redo) {
            sum = fold(0u, at);
        }
        finish(index, add_tail(at, sum));
    }
}
