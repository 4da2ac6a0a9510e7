// The COMPUTE pass of 2023's ggml_compute_forward_mul_mat_f32 for nb01 < nb00: each CPU thread sums its range of K in
// order, into its own slice of `temp`. Very long SIMD lanes go this way too. A thread takes one chain of one output,
// and a chain that is too long for one dispatch resumes from its slice.
{{ use("ops/matmul/float_sums") }}
{{ binding("temp", "f32") }}

fn kernel(group: u32, thread: u32) {
    let slot = group * THREADS + thread;
    let chain = slot / params.temp.ne.x;
    if (chain < chains()) {
        let at = operands_of(output_index(slot % params.temp.ne.x));
        let start = select(from_bits(0u), temp[slot], params.first > 0u);
        temp[slot] = guarded_steps(at, chain, params.first, min(params.last, chain_length(chain)), start);
    }
}
