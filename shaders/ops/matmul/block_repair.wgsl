// The end of ggml_compute_forward_mul_mat after block_tiled: each output that came out as NaN is redone in exact
// arithmetic, in block_order's order, and then an odd block is added.
// Nearly always there is nothing to do, so a thread first looks at PER_THREAD outputs together.
{{ use("ops/matmul/block_plain", staged=false) }}

const PER_THREAD = {{ each }}u;

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    // A workgroup takes part of one column.
    let part = unravel(group, vec4u(ceil_div(ne.x, PER_THREAD * THREADS), ne.yzw));
    let first = part.x * PER_THREAD * THREADS + thread;
    var wanted = summed_subblocks() * 32u < params.a.ne.x;
    {% call repeat("i", each) %}
    wanted |= is_nan(out[address(params.out, vec4u(min(first + i * THREADS, ne.x - 1u), part.yzw)) / 4u]);
    {% endcall %}
    for (var row = first; wanted && row < min(first + PER_THREAD * THREADS, ne.x); row += THREADS) {
        let index = vec4u(row, part.yzw);
        var total = out[address(params.out, index) / 4u];
        if (is_nan(total)) {
            total = plain_total(index);
        }
        store(index, add_odd_block(index, total));
    }
}
