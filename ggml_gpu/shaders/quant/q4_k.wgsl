// Q4_K: f16 scales for the factors and the mins, eight 6-bit factors and mins in 12 bytes,
// and four groups of 32 bytes, each with one run in its low nibbles and the next in its high ones.
const OFFSET = 0;

fn weight_scale(block: Block) -> f32 {
    return from_half(bytes_from(block, 0u));
}

fn weight_min_scale(block: Block) -> f32 {
    return from_half(bytes_from(block, 2u));
}

// `first` holds four values and the top two bits of the other four; `nibbles` holds the rest of those.
fn six_bits(first: u32, nibbles: u32, run: u32) -> i32 {
    let four = select((nibbles & 0x0f0f0f0fu) | ((first >> 2u) & 0x30303030u), first, run < 4u);
    return i32((four >> (run % 4u * 8u)) & 63u);
}

fn weight_factor(block: Block, run: u32, half: u32) -> i32 {
    return six_bits(word_of(block, 4u, 0u), word_of(block, 4u, 2u), run);
}

fn weight_min(block: Block, run: u32) -> i32 {
    return six_bits(word_of(block, 4u, 1u), word_of(block, 4u, 2u) >> 4u, run);
}

fn weight_codes(block: Block, run: u32, lane: u32) -> u32 {
    return (word_of(block, 16u, run / 2u * 8u + lane) >> (run % 2u * 4u)) & 0x0f0f0f0fu;
}
