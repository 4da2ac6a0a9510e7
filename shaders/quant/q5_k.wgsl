// Q5_K: as Q4_K, with 32 bytes of fifth bits before the nibbles.
const OFFSET = 0;
{{ use("quant/six_bits") }}

fn weight_codes(block: Block, run: u32, lane: u32) -> u32 {
    let nibbles = word_of(block, 48u, run / 2u * 8u + lane) >> (run % 2u * 4u);
    let fifths = word_of(block, 16u, lane) >> run;
    return (nibbles & 0x0f0f0f0fu) | ((fifths & 0x01010101u) << 4u);
}
