// Q4_K: f16 scales for the factors and the mins, eight 6-bit factors and mins in 12 bytes,
// and four groups of 32 bytes, each with one subblock in its low nibbles and the next in its high ones.
{{ use("quant/six_bits") }}
const OFFSET = 0;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return (word_of(block, 16u, subblock / 2u * 8u + lane) >> (subblock % 2u * 4u)) & 0x0f0f0f0fu;
}
