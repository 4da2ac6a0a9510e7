// ggml_compute_forward_upscale_f32, bilinear with antialiasing: a triangle filter at least one pixel wide each way.
// Row by row, one chain of fma sums the weighted pixels and another chain the weights.
{{ use("ops/upscale/source") }}

struct Triangle {
    centre: f32,
    slope: f32,
    first: i32,
    end: i32,
}

fn triangle(index: vec4u, axis: u32) -> Triangle {
    let centre = centre_of(index, axis);
    let reach = x86_max(fast_div(1.0, select(params.factor0, params.factor1, axis == 1u)), 1.0);
    let first = i32(fast_add(fast_sub(centre, reach), params.centre));
    let end = i32(fast_add(fast_add(centre, reach), params.centre));
    return Triangle(centre, fast_div(1.0, reach), max(first, 0), min(end, i32(params.a.ne[axis])));
}

fn height(shape: Triangle, position: i32) -> f32 {
    let distance = fast_add(fast_sub(from_int(position), shape.centre), params.centre);
    return x86_max(from_bits(0u), fast_sub(1.0, absolute(fast_mul(distance, shape.slope))));
}

fn bits_at(index: vec4u) -> u32 {
    let plane = plane_of(index);
    let across = triangle(index, 0u);
    let down = triangle(index, 1u);
    var sum = from_bits(0u);
    var total = from_bits(0u);
    for (var y = down.first; y < down.end; y++) {
        for (var x = across.first; x < across.end; x++) {
            let weight = fast_mul(height(across, x), height(down, y));
            if (magnitude(weight) != 0u) {
                sum = exact_fma(pixel(plane, x, y), weight, sum);
                total = fast_add(total, weight);
            }
        }
    }
    return bitcast<u32>(select(sum, exact_div(sum, total), magnitude(total) != 0u));
}
