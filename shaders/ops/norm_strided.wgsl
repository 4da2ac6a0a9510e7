// ggml_compute_forward_norm for rows that are not dense: both sums are in order in f32.
// One thread takes a row.
{{ use("ops/row") }}
{{ use("ops/chain") }}
{{ use("view/store") }}
{{ use("ops/inverse_deviation") }}

fn kernel(group: u32, thread: u32) {
    if (group * THREADS + thread >= params.rows) {
        return;
    }
    let index = row_index(group * THREADS + thread);
    let row = address(params.a, index);
    let count = params.a.ne.x;
    var sum = 0.0;
    for (var i = 0u; i < count; i++) {
        sum = exact_add(sum, element(row, i));
    }
    let mean = exact_div(sum, from_int(i32(count)));
    var squares = 0.0;
    for (var i = 0u; i < count; i++) {
        let deviation = exact_sub(element(row, i), mean);
        squares = chain_step(squares, deviation, deviation);
    }
    let scale = inverse_deviation(exact_div(squares, from_int(i32(count))), params.eps);
    for (var i = 0u; i < count; i++) {
        out_store(address(params.out, vec4u(i, index.yzw)), exact_mul(exact_sub(element(row, i), mean), scale));
    }
}
