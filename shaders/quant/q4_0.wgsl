// Q4_0: an f16 scale, and 16 bytes of nibbles. Codes are stored plus 8.
const OFFSET = 0;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return minus(nibbles_of(block, 2u, lane), 8);
}
