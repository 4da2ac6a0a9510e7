// Q1_0: an f16 scale, and a bit for each of 128 elements, which are -1 or 1.
const OFFSET = 0;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return minus(spread_bits(word_of(block, 2u, subblock) >> (4u * lane), 1u), 1);
}
