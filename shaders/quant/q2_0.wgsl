// Q2_0: an f16 scale, and two bits for each of 64 elements, in order. Codes are stored plus 1.
const OFFSET = 0;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let pairs = bytes_from(block, 2u + 8u * subblock + lane) & 255u;
    let nibbles = pairs | (pairs << 12u);
    return minus((nibbles | (nibbles << 6u)) & 0x03030303u, 1);
}
