// TQ2_0: 64 bytes of bit pairs, and an f16 scale.
const OFFSET = 1;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return pairs_of(block, 0u, subblock, lane);
}
