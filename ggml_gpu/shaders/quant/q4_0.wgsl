// Q4_0: an f16 scale, and 16 bytes whose low nibbles come before their high ones. Codes are stored plus 8.
const OFFSET = 0;

fn weight_scale(block: Block) -> f32 {
    return from_half(bytes_from(block, 0u));
}

fn weight_codes(block: Block, run: u32, lane: u32) -> u32 {
    return minus((word_of(block, 2u, lane % 4u) >> (lane & 4u)) & 0x0f0f0f0fu, 8);
}
