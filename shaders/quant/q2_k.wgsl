// Q2_K: for each half a byte with a factor and a min, 64 bytes of bit pairs, and f16 scales for the factors and mins.
// A code times its factor fits a byte, so that product serves as the code.
const OFFSET = 0;

fn weight_min(block: Block, subblock: u32, half: u32) -> i32 {
    return i32((bytes_from(block, 2u * subblock + half) >> 4u) & 15u);
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return pairs_of(block, 16u, subblock, lane) * (bytes_from(block, 2u * subblock + lane / 4u) & 15u);
}
