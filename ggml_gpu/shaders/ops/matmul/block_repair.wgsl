// Follows block_tiled: redoes each output that came out as NaN with exact arithmetic, and adds an odd block.
{% include "ops/matmul/block_plain.wgsl" %}

fn run(group: u32, thread: u32) {
    let index = unravel(group * THREADS + thread, params.out.ne);
    if (index.w < params.out.ne.w) {
        let total = out[address(params.out, index) / 4u];
        if (is_nan(total) || summed_runs() * 32u < params.a.ne.x) {
            store(index, finished(index, total));
        }
    }
}
