// ggml_compute_forward_arange: fma(step, i, start).
{{ use("ops/generate/per_element") }}

fn bits_at(index: vec4u) -> u32 {
    return bitcast<u32>(exact_fma(params.step, from_int(i32(params.first0 + index.x)), params.start));
}
