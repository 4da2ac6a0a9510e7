// ggml_compute_forward_im2col and im2col_3d: each patch becomes a row.
{{ use("ops/conv/patches") }}
{{ use("ops/generate/per_element") }}
{{ use("view/convert", view="out") }}

fn bits_at(index: vec4u) -> u32 {
    return out_encode(element_at(corner_of(index.y, index.z) + tap_of(index.x)));
}
