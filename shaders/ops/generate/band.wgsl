// ggml_compute_forward_tri and _diag: `a`, which may be one row, where column minus row is in a range, and else zeros.
{{ use("ops/generate/per_element") }}
{{ use("view/load_bits", view="a") }}

fn bits_at(index: vec4u) -> u32 {
    let above = i32(params.first0 + index.x) - i32(params.first1 + index.y);
    let kept = above >= bitcast<i32>(params.lowest) && above <= bitcast<i32>(params.highest);
    return select(0u, a_load_bits(address(params.a, vec4u(index.x, min(index.y, params.a.ne.y - 1u), index.zw))), kept);
}
