// ggml_compute_forward_upscale_f32, bicubic with alpha -0.75: along each of four rows, and then across them.
{{ use("ops/upscale/source") }}

fn inner_weight(distance: f32) -> f32 {
    return hold(fast_fma(fast_mul(hold(fast_fma(1.25, distance, -2.25)), distance), distance, 1.0));
}

fn outer_weight(distance: f32) -> f32 {
    return hold(fast_fma(hold(fast_fma(hold(fast_fma(-0.75, distance, 3.75)), distance, -6.0)), distance, 3.0));
}

struct Around {
    second: i32,
    weights: vec4f,
}

fn around(index: vec4u, axis: u32) -> Around {
    let position = fast_sub(centre_of(index, axis), params.centre);
    let second = libm_floorf(position);
    let past = fast_sub(position, second);
    return Around(i32(second), vec4f(
        outer_weight(fast_add(past, 1.0)),
        inner_weight(past),
        inner_weight(fast_sub(1.0, past)),
        outer_weight(fast_sub(2.0, past)),
    ));
}

// The second product is rounded, and the others are fused.
fn blend(values: vec4f, weights: vec4f) -> f32 {
    let two = exact_fma(values.x, weights.x, exact_mul(values.y, weights.y));
    return exact_fma(values.w, weights.w, exact_fma(values.z, weights.z, two));
}

fn bits_at(index: vec4u) -> u32 {
    let plane = plane_of(index);
    let x = around(index, 0u);
    let y = around(index, 1u);
    var rows: vec4f;
    for (var row = 0; row < 4; row++) {
        var values: vec4f;
        for (var column = 0; column < 4; column++) {
            values[column] = pixel(plane, x.second + column - 1, y.second + row - 1);
        }
        rows[row] = blend(values, x.weights);
    }
    return bitcast<u32>(blend(rows, y.weights));
}
