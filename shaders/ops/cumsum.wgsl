// ggml_vec_cumsum_f32. Every partial sum is rounded, so one thread takes a row, and goes on from element `first`.
{{ use("ops/row") }}
{{ use("view/store") }}

fn kernel(group: u32, thread: u32) {
    if (group * THREADS + thread >= params.rows) {
        return;
    }
    let index = row_index(group * THREADS + thread);
    let row = address(params.a, index);
    let out_row = address(params.out, index);
    var sum = from_bits(SIGN);  // -0 leaves whatever is added to it as it is
    if (params.first > 0u) {
        sum = bitcast<f32>(out[out_row / 4u + params.first - 1u]);
    }
    for (var i = params.first; i < params.a.ne.x; i++) {
        sum = exact_add(sum, element(row, i));
        out_store(out_row + i * 4u, sum);
    }
}
