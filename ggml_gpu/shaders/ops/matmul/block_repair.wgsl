// Follows block_tiled: redoes each output that came out as NaN with exact arithmetic.
{% include "ops/matmul/block_plain.wgsl" %}

fn run(group: u32, thread: u32) {
    let index = unravel(group * THREADS + thread, params.out.ne);
    if (index.w < params.out.ne.w && is_nan(out[address(params.out, index) / 4u])) {
        store(index, plain_product(index));
    }
}
