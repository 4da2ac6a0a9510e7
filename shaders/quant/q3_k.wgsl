// Q3_K: 32 bytes of third bits, 64 of bit pairs, sixteen 6-bit factors in 12 bytes, and an f16 scale.
// Codes are stored plus 4, and factors plus 32.
const OFFSET = 0;

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    let low = word_of(block, 96u, subblock / 2u % 2u) >> (subblock & 4u);
    let high = word_of(block, 104u, 0u) >> (subblock & 6u);
    let four = (low & 0x0f0f0f0fu) | ((high & 0x03030303u) << 4u);
    return i32((four >> (subblock % 2u * 16u + half * 8u)) & 63u) - 32;
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let thirds = (word_of(block, 0u, lane) >> subblock) & 0x01010101u;
    return minus(pairs_of(block, 32u, subblock, lane) | (thirds << 2u), 4);
}
