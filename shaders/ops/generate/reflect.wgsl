// ggml_compute_forward_pad_reflect_1d: a row is mirrored in its first and its last element.
{{ use("ops/generate/per_element") }}
{{ use("view/load_bits", view="a") }}

fn bits_at(index: vec4u) -> u32 {
    let last = i32(params.a.ne.x) - 1;
    let column = last - abs(last - abs(i32(index.x) - i32(params.left)));
    return a_load_bits(address(params.a, vec4u(u32(column), index.yzw)));
}
