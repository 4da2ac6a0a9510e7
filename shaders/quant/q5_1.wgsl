// Q5_1: as Q4_1, with the fifth bit of each code before the nibbles.
const OFFSET = 0;

fn weight_min(block: Block, subblock: u32, half: u32) -> i32 {
    return -1;
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return nibbles_of(block, 8u, lane) | spread_bits(word_of(block, 4u, 0u) >> (4u * lane), 4u);
}
