// MXFP4: a byte e, and 16 bytes of nibbles that choose levels. The levels are doubled, so the scale is 2^(e - 128).
const OFFSET = 0;

fn weight_scale(block: Block) -> f32 {
    let e = bytes_from(block, 0u) & 255u;
    return bitcast<f32>(select((e - 1u) << 23u, 0x00200000u << (e & 1u), e < 2u));
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return levels_of(nibbles_of(block, 1u, lane));
}
