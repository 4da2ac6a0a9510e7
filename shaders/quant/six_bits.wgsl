// The eight 6-bit factors and mins of Q4_K and Q5_K, in the 12 bytes after the scales.

// `first` holds four values and the top two bits of the other four; `nibbles` holds the rest of those.
fn six_bits(first: u32, nibbles: u32, subblock: u32) -> i32 {
    let four = select((nibbles & 0x0f0f0f0fu) | ((first >> 2u) & 0x30303030u), first, subblock < 4u);
    return i32((four >> (subblock % 4u * 8u)) & 63u);
}

fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 {
    return six_bits(word_of(block, 4u, 0u), word_of(block, 4u, 2u), subblock);
}

fn weight_min(block: Block, subblock: u32, half: u32) -> i32 {
    return six_bits(word_of(block, 4u, 1u), word_of(block, 4u, 2u) >> 4u, subblock);
}
