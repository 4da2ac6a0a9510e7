// ggml_vec_dot_iq4_nl_q8_0, and the vec_dot of MXFP4 and Q2_0: sum = fma(d * dy, products, sum), with even blocks
// in one register and odd blocks in another. The two are added lane by lane, and then comes the tree.

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    return vec4f(exact_factor(d, dy), products, 0.0, 0.0);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    let odd = subblock / BLOCK_SUBBLOCKS % 2u == 1u;
    let next = exact_fma(term.x, term.y, select(sums.x, sums.y, odd));
    return select(vec2f(next, sums.y), vec2f(sums.x, next), odd);
}

fn exact_total(sums: Lanes) -> f32 {
    var lanes = sums;
    for (var lane = 0u; lane < LANES; lane++) {
        lanes[lane].x = exact_add(lanes[lane].x, lanes[lane].y);
    }
    return exact_tree(&lanes, false).x;
}
