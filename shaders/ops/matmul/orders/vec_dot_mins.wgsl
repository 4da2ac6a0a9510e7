// ggml_vec_dot_q4_K_q8_K and ggml_vec_dot_q5_K_q8_K: sum = fma(d * dy, products, sum), and the mins have a sum of
// their own, fma(-dy * dmin, side, sum). Each has its tree, and the two are added.

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    let min_scale = exact_factor(negate(dy), dmin);
    return vec4f(exact_factor(d, dy), products, min_scale, side);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    return vec2f(exact_fma(term.x, term.y, sums.x), exact_fma(term.z, term.w, sums.y));
}

fn exact_total(sums: Lanes) -> f32 {
    var lanes = sums;
    let totals = exact_tree(&lanes, true);
    return exact_add(totals.x, totals.y);
}
