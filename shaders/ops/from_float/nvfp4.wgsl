// quantize_row_nvfp4_ref: each 16 elements have the scale max|x| / 6, as an E4M3 without a sign.
{{ use("ops/from_float/fp4") }}

// ggml_fp32_to_ue4m3. Ties go up, a subnormal never rounds up to a normal, and all from 256 on becomes 448.
fn to_unsigned_f8(scale: f32) -> u32 {
    if (magnitude(scale) >> 23u <= 120u) {
        return min(to_i32(exact_add(exact_mul(scale, 512.0), 0.5)), 7u);
    }
    let code = (magnitude(scale) + 0x80000u - (120u << 23u)) >> 20u;
    return select(code, 0x7eu, code >= 0x78u);
}

fn quantize() {
    for (var first = 0u; first < UNIT; first += 16u) {
        let scale = to_unsigned_f8(exact_div(absolute(signed_max(first, 16u)), 6.0));
        put_bits(first / 16u, 0u, scale);
        for (var i = first; i < first + 16u; i++) {
            put_field(4u, 4u, 8u, i, nearest_fp4(x[i], exact_mul(from_f8(scale), 0.5)));
        }
    }
}
