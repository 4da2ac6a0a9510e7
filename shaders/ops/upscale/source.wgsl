// What the modes of ggml_compute_forward_upscale_f32 share. No coordinate or weight is ever subnormal.
{{ use("libm/rounding") }}
{{ use("ops/generate/per_element") }}
{{ binding("a", "f32") }}

// A piece's index in the whole result.
fn whole(index: vec4u) -> vec4u {
    return index + vec4u(params.first0, params.first1, params.first2, params.first3);
}

fn nearest(position: u32, factor: f32) -> u32 {
    return u32(fast_div(from_int(i32(position)), factor));
}

// The byte at which the plane starts that an element comes from.
fn plane_of(index: vec4u) -> u32 {
    let at = whole(index);
    let z = nearest(at.z, params.factor2) - params.skipped2;
    return address(params.a, vec4u(0u, 0u, z, nearest(at.w, params.factor3) - params.skipped3));
}

// Where the centre of an element lies in the source, along x or y.
fn centre_of(index: vec4u, axis: u32) -> f32 {
    let position = from_int(i32(whole(index)[axis]));
    return fast_div(fast_add(position, params.centre), select(params.factor0, params.factor1, axis == 1u));
}

// Beyond an edge it is the edge's pixel.
fn pixel(plane: u32, x: i32, y: i32) -> f32 {
    let at = vec2u(clamp(vec2i(x, y), vec2i(), vec2i(params.a.ne.xy) - 1));
    return a[(plane + dot(at, params.a.nb.xy)) / 4u];
}
