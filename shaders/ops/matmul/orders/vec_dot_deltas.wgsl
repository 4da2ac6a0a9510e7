// ggml_vec_dot_iq1_s_q8_K and ggml_vec_dot_iq1_m_q8_K: sum = fma(d * dy, products, sum), and the deltas have a sum
// of their own, fma(d * dy, side, sum). The result is the first's tree plus the type's unit times the second's.

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    return vec4f(exact_factor(d, dy), products, exact_factor(d, dy), side);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    return vec2f(exact_fma(term.x, term.y, sums.x), exact_fma(term.z, term.w, sums.y));
}

fn exact_total(sums: Lanes) -> f32 {
    var lanes = sums;
    let totals = exact_tree(&lanes, true);
    if (FUSES_DELTAS) {
        return exact_fma(WEIGHT_UNIT, totals.y, totals.x);
    }
    return exact_add(totals.x, exact_mul(WEIGHT_UNIT, totals.y));
}
