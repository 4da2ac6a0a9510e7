// ggml_compute_forward_fill.
{{ use("ops/generate/per_element") }}
{{ use("view/convert", view="out") }}

fn bits_at(index: vec4u) -> u32 {
    return out_encode(params.value);
}
