// IQ4_XS: an f16 scale, the top bit pairs and then the nibbles of eight factors, and subblocks as in IQ4_NL.
// Factors are stored plus 32.
const OFFSET = 0;

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    let low = (word_of(block, 4u, 0u) >> (4u * subblock)) & 15u;
    let high = (bytes_from(block, 2u) >> (2u * subblock)) & 3u;
    return i32(low | (high << 4u)) - 32;
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return levels_of(nibbles_of(block, 8u + 16u * subblock, lane));
}
