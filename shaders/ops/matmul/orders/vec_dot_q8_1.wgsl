// ggml_vec_dot_q4_1_q8_1 and ggml_vec_dot_q5_1_q8_1: sum = fma(d * dy, products, sum) in eight lanes, and a scalar
// fma(dmin, side, sum) that is added to their tree. Here `side` is the activations' own scaled sum.

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    return vec4f(exact_factor(d, dy), products, dmin, side);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    return vec2f(exact_fma(term.x, term.y, sums.x), exact_fma(term.z, term.w, sums.y));
}

fn exact_total(sums: Lanes) -> f32 {
    var lanes = sums;
    let totals = exact_tree(&lanes, true);
    return exact_add(totals.x, totals.y);
}
