// IQ1_M: for each 8 elements a byte of pattern, then a nibble with three more bits and the sign of the delta;
// and four times 16 bits, each with four 3-bit factors and a nibble of the f16 scale.
{{ use("quant/deltas") }}
const OFFSET = 0;

fn weight_scale(block: Block) -> f32 {
    let nibbles = ((word_of(block, 48u, 0u) >> 12u) & 0x000f000fu) | ((word_of(block, 48u, 1u) >> 4u) & 0x0f000f00u);
    return from_half(nibbles | (nibbles >> 12u));
}

fn weight_pattern(block: Block, subblock: u32, lane: u32) -> u32 {
    let low = bytes_from(block, 4u * subblock + lane / 2u) & 255u;
    let high = (bytes_from(block, 32u + 2u * subblock) >> (lane / 2u * 4u)) & 7u;
    return half_pattern(low | (high << 8u), lane);
}

fn weight_delta(block: Block, subblock: u32, lane: u32) -> i32 {
    return 1 - i32((bytes_from(block, 32u + 2u * subblock) >> (lane / 2u * 4u + 2u)) & 2u);
}

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return odd_factor((bytes_from(block, 48u + (subblock & 6u)) >> (subblock % 2u * 6u + half * 3u)) & 7u);
}
