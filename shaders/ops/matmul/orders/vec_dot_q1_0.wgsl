// ggml_vec_dot_q1_0_q8_0: in each of eight lanes, block = fma(dy, products, block) through a block's four subblocks,
// and at its end sum = fma(d, block, sum). Then comes the tree.

fn exact_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
    return vec4f(dy, products, d, 0.0);
}

fn exact_add_term(sums: vec2f, term: vec4f, subblock: u32) -> vec2f {
    let block = exact_fma(term.x, term.y, sums.y);
    if ((subblock + 1u) % BLOCK_SUBBLOCKS != 0u) {
        return vec2f(sums.x, block);
    }
    return vec2f(exact_fma(term.z, block, sums.x), from_bits(0u));
}

fn exact_total(sums: Lanes) -> f32 {
    var lanes = sums;
    return exact_tree(&lanes, false).x;
}
