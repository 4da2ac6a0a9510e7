// ggml_compute_forward_dup for contiguous, aligned bytes. It runs at the speed of the memory, so it is the benchmark's
// ceiling.
{{ binding("a", "vec4u") }}
{{ binding("out", "vec4u") }}

fn kernel(group: u32, thread: u32) {
    let quad = group * THREADS + thread;
    if (quad < params.out.ne.x / 4u) {
        out[params.out.start / 16u + quad] = a[params.a.start / 16u + quad];
    }
}
