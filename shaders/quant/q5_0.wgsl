// Q5_0: an f16 scale, the fifth bit of each code, and 16 bytes of nibbles. Codes are stored plus 16.
const OFFSET = 0;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return minus(nibbles_of(block, 6u, lane) | spread_bits(word_of(block, 2u, 0u) >> (4u * lane), 4u), 16);
}
