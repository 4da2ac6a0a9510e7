// Q8_0: an f16 scale, and 32 signed bytes.
const OFFSET = 0;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return word_of(block, 2u, lane);
}
