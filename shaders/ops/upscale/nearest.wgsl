// ggml_compute_forward_upscale_f32, nearest: each index is divided by its factor in f32, and truncated.
{{ use("ops/upscale/source") }}

fn bits_at(index: vec4u) -> u32 {
    let at = whole(index);
    return bitcast<u32>(pixel(plane_of(index), i32(nearest(at.x, params.factor0)), i32(nearest(at.y, params.factor1))));
}
