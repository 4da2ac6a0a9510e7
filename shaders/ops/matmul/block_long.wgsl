// A quantized product whose rows outlast one dispatch. Each dispatch hands its lanes on to the next.
{{ use("ops/matmul/block_plain", staged=false) }}
{{ binding("carry", "array<vec2f, LANES>") }}

fn run(group: u32, thread: u32) {
    let output = group * THREADS + thread;
    let index = unravel(output, params.out.ne);
    if (index.w < params.out.ne.w) {
        var sums = array<vec2f, LANES>();
        if (params.first > 0u) {
            sums = carry[output];
        }
        sums = add_runs(index, params.first, params.last, sums);
        carry[output] = sums;
        store(index, add_odd_block(index, exact_total(sums)));
    }
}
