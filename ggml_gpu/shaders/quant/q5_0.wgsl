// Q5_0: an f16 scale, the fifth bit of each code, and nibbles as in Q4_0. Codes are stored plus 16.
const OFFSET = 0;

fn weight_scale(block: Block) -> f32 {
    return from_half(bytes_from(block, 0u));
}

fn weight_codes(block: Block, run: u32, lane: u32) -> u32 {
    let nibbles = (word_of(block, 6u, lane % 4u) >> (lane & 4u)) & 0x0f0f0f0fu;
    // The product moves each of four bits to bit 4 of its own byte.
    let fifths = (((word_of(block, 2u, 0u) >> (4u * lane)) & 15u) * 0x02040810u) & 0x10101010u;
    return minus(nibbles | fifths, 16);
}
