// NVFP4: an unsigned E4M3 scale for each of four halves, and for each 8 bytes of nibbles that choose MXFP4's levels.
// Such a scale is a whole number of 2^-9, and its products with an f16 or a lane's sum are exact.
// So it serves as a factor.
const OFFSET = 0;

fn weight_scale(block: Block) -> f32 {
    return 1.0 / 1024.0;
}

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    let bits = bytes_from(block, 2u * subblock + half) & 255u;
    let exponent = (bits >> 3u) & 15u;
    let whole = select((((bits & 7u) | 8u) << exponent) >> 1u, bits & 7u, exponent == 0u);
    return select(i32(whole), 0, bits == 0x7fu);
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let bytes = word_of(block, 4u, 4u * subblock + lane / 4u * 2u + lane % 2u);
    return levels_of((bytes >> ((lane & 2u) * 2u)) & 0x0f0f0f0fu);
}
