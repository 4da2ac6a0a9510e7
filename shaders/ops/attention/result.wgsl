// Where attention's outputs, and the states that lead to them, are kept.

struct State {
    sum: f32,  // of weighted values: the CPU's VKQ
    total: f32,  // of weights: S
    max_score: f32,  // the highest score: M
    padding: f32,  // on the tiled path: what the padding of a last, short tile would add to the sum
}

{{ binding("states", "State") }}
{{ binding("out", "f32") }}

fn state_index(row: vec3u, element: u32, chunk: u32) -> u32 {
    let ne = params.out.ne;
    return (((chunk * ne.w + row.z) * ne.z + row.x) * ne.y + row.y) * ne.x + element;
}

fn out_index(row: vec3u, element: u32) -> u32 {
    return address(params.out, vec4u(element, row.yxz)) / 4u;
}

fn inverse_of(total: f32) -> f32 {
    return select(exact_div(from_bits(0x3f800000u), total), 0.0, magnitude(total) == 0u);
}

fn store_result(row: vec3u, element: u32, sum: f32, total: f32) {
    out[out_index(row, element)] = exact_mul(sum, inverse_of(total));
}
