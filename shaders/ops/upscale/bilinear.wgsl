// ggml_compute_forward_upscale_f32, bilinear: each pixel times its weight along x, and then along y by fma.
{{ use("ops/upscale/source") }}

struct Between {
    first: i32,
    near: f32,  // the weight of the first pixel
    far: f32,
}

fn between(index: vec4u, axis: u32) -> Between {
    let position = fast_sub(centre_of(index, axis), params.centre);
    let first = i32(libm_floorf(position));
    let from_first = fast_sub(position, from_int(clamp(first, 0, i32(params.a.ne[axis]) - 1)));
    let far = x86_max(x86_min(1.0, from_first), from_bits(0u));
    return Between(first, fast_sub(1.0, far), far);
}

fn bits_at(index: vec4u) -> u32 {
    let plane = plane_of(index);
    let x = between(index, 0u);
    let y = between(index, 1u);
    var sum = exact_mul(exact_mul(pixel(plane, x.first + 1, y.first), x.far), y.near);
    sum = exact_fma(exact_mul(pixel(plane, x.first, y.first), x.near), y.near, sum);
    sum = exact_fma(exact_mul(pixel(plane, x.first, y.first + 1), x.near), y.far, sum);
    sum = exact_fma(exact_mul(pixel(plane, x.first + 1, y.first + 1), x.far), y.far, sum);
    return bitcast<u32>(sum);
}
