// IQ2_XXS: an f16 scale, and for each subblock four bytes that choose patterns and a word of signs and a factor.
const OFFSET = 0;

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return odd_factor(word_of(block, 6u, 2u * subblock) >> 28u);
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let pattern = bytes_from(block, 2u + 8u * subblock + lane / 2u) & 255u;
    let signs = eight_signs(word_of(block, 6u, 2u * subblock) >> (lane / 2u * 7u));
    return with_signs(half_pattern(pattern, lane), signs, lane);
}
