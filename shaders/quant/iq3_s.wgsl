// IQ3_S: an f16 scale; for each lane a byte of pattern, then a ninth bit, then four signs; and a nibble of factor
// for each run.
const OFFSET = 0;

fn weight_factor(block: Block, run: u32, half: u32) -> i32 {
    return odd_factor((word_of(block, 106u, 0u) >> (4u * run)) & 15u);
}

fn weight_codes(block: Block, run: u32, lane: u32) -> u32 {
    let low = bytes_from(block, 2u + 8u * run + lane) & 255u;
    let high = (bytes_from(block, 66u + run) >> lane) & 1u;
    return with_signs(patterns[low | (high << 8u)], bytes_from(block, 74u + 4u * run + lane / 2u), lane);
}
