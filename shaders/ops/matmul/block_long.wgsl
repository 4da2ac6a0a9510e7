// ggml_compute_forward_mul_mat for quantized rows that are too long for one dispatch, in block_order's order.
// A thread takes an output from subblock `first` to `last`, and hands its lanes on to the next dispatch.
{{ use("ops/matmul/block_plain", staged=false) }}
{{ binding("carry", "Lanes") }}

fn kernel(group: u32, thread: u32) {
    let output = group * THREADS + thread;
    let index = unravel(output, params.out.ne);
    if (index.w < params.out.ne.w) {
        var sums = Lanes();
        if (params.first > 0u) {
            sums = carry[output];
        }
        sums = add_subblocks(index, params.first, params.last, sums);
        carry[output] = sums;
        store(index, add_odd_block(index, exact_total(sums)));
    }
}
