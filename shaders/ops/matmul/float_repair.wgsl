// The end of a float ggml_compute_forward_mul_mat after a tuned kernel: each output that came out as NaN is redone
// in exact arithmetic, in float_order's order. Then come the tail and the epilogue.
{{ use("ops/matmul/float_sums") }}
{{ use("ops/matmul/epilogue") }}
{{ use("ops/matmul/float_fold") }}
const HAS_EPILOGUE = {{ epilogue | length > 0 }};

fn chain_sum(output: u32, at: vec2u, chain: u32) -> f32 {
    return exact_steps(at, chain, 0u, chain_length(chain), from_bits(0u));
}

fn kernel(group: u32, thread: u32) {
    let index = output_index(group * THREADS + thread);
    if (index.w >= params.out.ne.w) {
        return;
    }
    var sum = out[address(params.out, index) / 4u];
    let redo = GUARDED && is_nan(sum);
    if (redo || HAS_EPILOGUE || tail_matters(sum)) {
        let at = operands_of(index);
        if (redo) {
            sum = fold(0u, at);
        }
        finish(index, add_tail(at, sum));
    }
}
