// The COMPUTE pass of 2023's nb01 < nb00 product: each CPU thread sums its range of K into its own slice
// of a temp buffer. Very long lanes go this way too. A chain that outlasts one dispatch resumes from its slice.
{{ use("ops/matmul/float_sums") }}
{{ binding("temp", "f32") }}

fn run(group: u32, thread: u32) {
    let slot = group * THREADS + thread;
    let chain = slot / params.temp.ne.x;
    if (chain < chains()) {
        let at = operands_of(output_index(slot % params.temp.ne.x));
        let start = select(from_bits(0u), temp[slot], params.first > 0u);
        temp[slot] = steps(at, chain, params.first, min(params.last, chain_length(chain)), start);
    }
}
