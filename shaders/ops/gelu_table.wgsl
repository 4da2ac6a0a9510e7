// ggml_table_gelu_f16: the GELU of every f16, two to a thread.
{{ use("elementwise/gelu") }}
{{ binding("out") }}

fn kernel(group: u32, thread: u32) {
    let pair = group * THREADS + thread;
    var word = 0u;
    for (var k = 0u; k < 2u; k++) {
        word |= to_half(gelu_by_tanh(from_half(pair * 2u + k))) << (k * 16u);
    }
    out[params.out.start / 4u + pair] = word;
}
