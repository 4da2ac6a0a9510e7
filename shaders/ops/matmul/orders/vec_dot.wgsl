// ggml_vec_dot_q8_0_q8_0, most other types' vec_dot, and tinyBLAS_Q0_AVX: in each of eight lanes
// sum = fma(d * dy, products, sum). The result is the lanes' tree, times the type's unit.

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    return vec4f(exact_factor(d, dy), products, 0.0, 0.0);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    return vec2f(exact_fma(term.x, term.y, sums.x), sums.y);
}

fn exact_total(sums: Lanes) -> f32 {
    var lanes = sums;
    let total = exact_tree(&lanes, false).x;
    if (WEIGHT_UNIT != 1.0) {
        return exact_mul(WEIGHT_UNIT, total);
    }
    return total;
}
