// In place of side_mins for the vec_dot of IQ1_S and IQ1_M, which sums patterns and deltas apart.

fn product_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return weight_pattern(block, subblock, lane);
}

// IQ1_S has one delta for a subblock, and a scalar side sum.
fn side_of_subblock(block: Block, subblock: u32, code_sums: vec2i) -> i32 {
    if (SIDE_LANES != 1u) {
        return 0;
    }
    return weight_factor(block, subblock, 0u) * weight_delta(block, subblock, 0u) * code_sums.x;
}

// IQ1_M has one for each eight elements, and a side sum in each lane.
fn side_of_lane(block: Block, subblock: u32, lane: u32, codes: u32) -> i32 {
    if (SIDE_LANES != 8u) {
        return 0;
    }
    let factor = weight_factor(block, subblock, lane / 4u) * weight_delta(block, subblock, lane);
    return factor * dot4I8Packed(0x01010101u, codes);
}
