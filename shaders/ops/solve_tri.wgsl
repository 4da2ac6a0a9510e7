// ggml_compute_forward_solve_tri: forward substitution. A thread takes a column, from row `first` to row `last`.
{{ use("ops/serial_sum") }}
{{ use("view/load", view="a") }}
{{ use("view/load", view="b") }}
{{ binding("out", "f32") }}

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    let at = unravel(group * THREADS + thread, vec4u(ne.x, 1u, ne.zw));
    if (at.w >= ne.w) {
        return;
    }
    let column = address(params.out, at) / 4u;
    let stride = params.out.nb.y / 4u;
    for (var i = params.first; i < params.last; i++) {
        let row = address(params.a, vec4u(0u, i, at.zw));
        let rounded = i / max(params.vector, 1u) * params.vector;
        var sum = from_bits(0u);
        for (var j = 0u; j < i; j++) {
            sum = add_product(sum, a_load(row + 4u * j), out[column + j * stride], j >= rounded);
        }
        let rest = exact_sub(b_load(address(params.b, vec4u(at.x, i, at.zw))), sum);
        out[column + i * stride] = exact_div(rest, a_load(row + 4u * i));
    }
}
