// IQ4_NL: an f16 scale, and 16 bytes of nibbles that choose levels.
const OFFSET = 0;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return levels_of(nibbles_of(block, 2u, lane));
}
