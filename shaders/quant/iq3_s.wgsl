// IQ3_S: an f16 scale; for each lane a byte of pattern, then a ninth bit, then four signs; and a nibble of factor
// for each subblock.
const OFFSET = 0;

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return odd_factor((word_of(block, 106u, 0u) >> (4u * subblock)) & 15u);
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let low = bytes_from(block, 2u + 8u * subblock + lane) & 255u;
    let high = (bytes_from(block, 66u + subblock) >> lane) & 1u;
    return with_signs(patterns[low | (high << 8u)], bytes_from(block, 74u + 4u * subblock + lane / 2u), lane);
}
