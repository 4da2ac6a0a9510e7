// ggml_compute_forward_mul_mat_tiled: one lane, and for each superblock
// sum = fma(fma(-dmin, side, (d * unit) * products), dy, sum).

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    var scale = d;
    if (WEIGHT_UNIT != 1.0) {
        scale = fast_mul(d, WEIGHT_UNIT);  // exact: a quarter or an eighth of an f16 is never subnormal
    }
    var block = exact_factor(scale, products);
    if (HAS_MINS) {
        block = exact_fma(negate(dmin), side, block);
    }
    return vec4f(block, dy, 0.0, 0.0);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    return vec2f(exact_fma(term.x, term.y, sums.x), sums.y);
}

fn exact_total(sums: Lanes) -> f32 {
    return sums[0].x;
}
