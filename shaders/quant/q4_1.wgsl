// Q4_1: an f16 scale, an f16 that is added to each element, and 16 bytes of nibbles.
const OFFSET = 0;

fn weight_min(block: Block, subblock: u32, half: u32) -> i32 {
    return -1;
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return nibbles_of(block, 4u, lane);
}
