// ggml_compute_forward_scale: one fma. F32 with no bias is a plain product, which keeps a -0.
{{ use("ops/stored_as") }}

fn op_scale(x: f32, factor: f32, bias: f32) -> f32 {
    let plain = STORED_AS_F32 && magnitude(bias) == 0u;
    return exact_fma(x, factor, select(bias, from_bits(SIGN), plain));
}
