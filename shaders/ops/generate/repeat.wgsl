// ggml_compute_forward_repeat.
{{ use("ops/generate/per_element") }}
{{ use("view/load_bits", view="a") }}

fn bits_at(index: vec4u) -> u32 {
    return a_load_bits(address(params.a, index % params.a.ne));
}
