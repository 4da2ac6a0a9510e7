// ggml_gemv_q4_K_8x8_q8_K, ggml_gemm_q4_K_8x8_q8_K and their like for other repacked types: one lane, with
// sum = fma(d * dy, products, sum). Mins have a sum of their own, fma(dy * dmin, side, sum), which is subtracted last.

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    let min_scale = exact_factor(dy, dmin);
    return vec4f(exact_factor(d, dy), products, min_scale, side);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    let sum = exact_fma(term.x, term.y, sums.x);
    if (HAS_MINS) {
        return vec2f(sum, exact_fma(term.z, term.w, sums.y));
    }
    return vec2f(sum, sums.y);
}

fn exact_total(sums: Lanes) -> f32 {
    if (HAS_MINS) {
        return exact_sub(sums[0].x, sums[0].y);
    }
    return sums[0].x;
}
