// The offsets that ggml_compute_forward_im2col would read, in float_order's order: the tap of each [leaf][step] is
// worked out once, so that the kernels that sum never divide.
{{ use("ops/matmul/float_order") }}
{{ use("ops/conv/patches") }}
{{ binding("taps", "vec4u") }}

fn kernel(group: u32, thread: u32) {
    let item = group * THREADS + thread;
    if (item < chains() * params.padded) {
        let chain = chain_of(item / params.padded);
        let step = item % params.padded;
        let k = chain_k(chain, step);
        taps[item] = select(NO_TAP, tap_of(k), step < chain_length(chain) && k < params.k);
    }
}
