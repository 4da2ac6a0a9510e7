// Q4_K: f16 scales for the factors and the mins, eight 6-bit factors and mins in 12 bytes,
// and four groups of 32 bytes, each with one run in its low nibbles and the next in its high ones.
const OFFSET = 0;
{{ use("quant/six_bits") }}

fn weight_codes(block: Block, run: u32, lane: u32) -> u32 {
    return (word_of(block, 16u, run / 2u * 8u + lane) >> (run % 2u * 4u)) & 0x0f0f0f0fu;
}
