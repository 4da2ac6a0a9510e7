// Q6_K: 128 bytes of low nibbles, 64 of top bit pairs, a signed factor for each 16 elements, and an f16 scale.
const OFFSET = 32;

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return bitcast<i32>(bytes_from(block, 192u + 2u * subblock) << (24u - 8u * half)) >> 24u;
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let nibbles = word_of(block, 0u, subblock / 4u * 16u + subblock % 2u * 8u + lane) >> ((subblock & 2u) * 2u);
    return (nibbles & 0x0f0f0f0fu) | (pairs_of(block, 128u, subblock, lane) << 4u);
}
