// ggml_vec_dot_q2_K_q8_K: the mins go to the same eight lanes, before the products.
// sum = fma(d * dy, products, fma(-dy * dmin, side, sum)), and then the tree.

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    let min_scale = exact_factor(negate(dy), dmin);
    return vec4f(exact_factor(d, dy), products, min_scale, side);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    return vec2f(exact_fma(term.x, term.y, exact_fma(term.z, term.w, sums.x)), sums.y);
}

fn exact_total(sums: Lanes) -> f32 {
    var lanes = sums;
    return exact_tree(&lanes, false).x;
}
