// ggml_backend_amx_mul_mat, whose tile and VNNI kernels agree: one lane, with sum = fma(d * dy, products, sum).
// Mins go to the same sum right after: fma(-dy * dmin, side, sum), or for Q4_1 fma(dmin, side, sum).

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    var min_scale = dmin;
    if (HAS_MINS && !IS_Q8_1) {  // whose `side` has dy in it
        min_scale = exact_factor(negate(dy), dmin);
    }
    return vec4f(exact_factor(d, dy), products, min_scale, side);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    let sum = exact_fma(term.x, term.y, sums.x);
    if (HAS_MINS) {
        return vec2f(exact_fma(term.z, term.w, sum), sums.y);
    }
    return vec2f(sum, sums.y);
}

fn exact_total(sums: Lanes) -> f32 {
    return sums[0].x;
}
