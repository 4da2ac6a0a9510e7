// IQ3_XXS: an f16 scale, a byte of pattern for each lane, and for each subblock a word of signs and a factor.
const OFFSET = 0;

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return odd_factor(word_of(block, 66u, subblock) >> 28u);
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let signs = eight_signs(word_of(block, 66u, subblock) >> (lane / 2u * 7u));
    return with_signs(patterns[bytes_from(block, 2u + 8u * subblock + lane) & 255u], signs, lane);
}
