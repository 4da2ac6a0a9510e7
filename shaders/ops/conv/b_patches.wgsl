// A float product's `b` as a convolution's patches. A row is named by its patch's number, and has zeros past K.
{{ use("ops/conv/patches") }}

fn b_row_start(index: vec4u) -> u32 {
    return index.z * params.b.ne.y + index.y;
}

fn b_element(start: u32, k: u32) -> f32 {
    let corner = corner_of(start % params.b.ne.y, start / params.b.ne.y);
    return element_at(corner + select(NO_TAP, tap_of(k), k < params.k));
}
