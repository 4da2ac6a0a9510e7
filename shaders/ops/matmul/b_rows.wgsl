// A float product's `b` as a matrix. A row is named by its first byte, and has zeros past K.
{{ use("view/load", view="b") }}

fn b_row_start(index: vec4u) -> u32 {
    return address(params.b, vec4u(0u, index.yzw));
}

fn b_element(start: u32, k: u32) -> f32 {
    return select(0.0, b_load(start + min(k, params.k - 1u) * params.b.nb.x), k < params.k);
}
