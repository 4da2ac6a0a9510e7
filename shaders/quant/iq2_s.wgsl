// IQ2_S: an f16 scale; for each 8 elements a byte of pattern, then a byte of signs, then two more bits of pattern;
// and a nibble of factor for each half.
const OFFSET = 0;

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return odd_factor((bytes_from(block, 74u + subblock) >> (4u * half)) & 15u);
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let low = bytes_from(block, 2u + 4u * subblock + lane / 2u) & 255u;
    let high = (bytes_from(block, 66u + subblock) >> (lane & 6u)) & 3u;
    return with_signs(half_pattern(low | (high << 8u), lane), bytes_from(block, 34u + 4u * subblock + lane / 2u), lane);
}
