// IQ2_XS: an f16 scale, 9 bits of pattern and 7 of signs for each 8 elements, and a nibble of factor for each half.
const OFFSET = 0;

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return odd_factor((bytes_from(block, 66u + subblock) >> (4u * half)) & 15u);
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let bits = bytes_from(block, 2u + 8u * subblock + (lane & 6u));
    return with_signs(half_pattern(bits & 511u, lane), eight_signs(bits >> 9u), lane);
}
