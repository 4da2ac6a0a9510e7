// IQ1_S: an f16 scale, a byte of pattern for each 8 elements, and 16 bits for each subblock:
// three more for each pattern, three of factor, and the sign of the delta.
{{ use("quant/deltas") }}
const OFFSET = 0;

fn weight_pattern(block: Block, subblock: u32, lane: u32) -> u32 {
    let low = bytes_from(block, 2u + 4u * subblock + lane / 2u) & 255u;
    let high = (bytes_from(block, 34u + 2u * subblock) >> (lane / 2u * 3u)) & 7u;
    return half_pattern(low | (high << 8u), lane);
}

fn weight_delta(block: Block, subblock: u32, lane: u32) -> i32 {
    return 1 - i32((bytes_from(block, 34u + 2u * subblock) >> 14u) & 2u);
}

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return odd_factor((bytes_from(block, 34u + 2u * subblock) >> 12u) & 7u);
}
