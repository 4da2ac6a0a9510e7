// In IQ1_S and IQ1_M a code is 8 times a pattern's -1, 0 or 1, plus a delta of -1 or 1.
// Only vec_dot sums the two apart, through the type's weight_pattern and weight_delta.
fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    let eights = ((weight_pattern(block, subblock, lane) & 0x03030303u) ^ 0x02020202u) << 3u;  // plus 16
    return minus(eights, 16 - weight_delta(block, subblock, lane));
}
