// Q5_K: as Q4_K, with 32 bytes of fifth bits before the nibbles.
{{ use("quant/six_bits") }}
const OFFSET = 0;

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let nibbles = word_of(block, 48u, subblock / 2u * 8u + lane) >> (subblock % 2u * 4u);
    let fifths = word_of(block, 16u, lane) >> subblock;
    return (nibbles & 0x0f0f0f0fu) | ((fifths & 0x01010101u) << 4u);
}
