// Reading blocks of the quantized view `a`, which lie in ggml's layout at any byte that their size allows.
// With `staged`, the kernel may also keep a block elsewhere, and supplies staged_word.
//
// A block is subblocks of 32 elements. A subblock is two halves, or eight lanes of four. An element is worth
//   weight_scale * WEIGHT_UNIT * weight_factor * (code - OFFSET) - weight_min_scale * weight_min.
// A factor is the small integer that ggml calls a sub-block's scale. traits.wgsl says which of these a type has.
// The type's own file defines OFFSET and
//   weight_codes(block, subblock, lane) -> u32    four signed bytes
//   weight_factor(block, subblock, half) -> i32   if it has factors
//   weight_min(block, subblock, half) -> i32      if it has mins
//   weight_scale(block) -> f32                    unless that is a plain f16
{{ binding("a", "vec4u") }}
{{ use("quant/traits", type=types.a) }}
{% if kind.table %}
{{ use("quant/grid" if kind.table.has_grid else "quant/levels") }}
{% endif %}
{{ use("quant/" ~ types.a.name) }}

{% if kind.half_scales %}
fn weight_scale(block: Block) -> f32 {
    return from_half(bytes_from(block, {{ kind.half_scales[0] }}u));
}
{% endif %}
{% if not kind.factors %}
fn weight_factor(block: Block, subblock: u32, half: u32) -> i32 { return 1; }
{% endif %}
{% if kind.mins %}
fn weight_min_scale(block: Block) -> f32 {
    return from_half(bytes_from(block, {{ kind.half_scales[1] }}u));
}
{% else %}
fn weight_min_scale(block: Block) -> f32 { return 0.0; }
fn weight_min(block: Block, subblock: u32, half: u32) -> i32 { return 0; }
{% endif %}

const BYTE_MASK = {{ (0, 3, 2, 3)[types.a.size % 4] }}u;  // the low bits that the address of a block can have

// A block starts at 4 * word + byte. Kernels keep `byte` constant where they can, so that the shifts below fold away.
struct Block {
    staged: bool,  // and so read through the kernel's staged_word
    word: u32,
    byte: u32,
}

fn block_in_memory(at: u32) -> Block {
    return Block(false, at / 4u, at & BYTE_MASK);
}

fn block_word(block: Block, word: u32) -> u32 {
    let at = block.word + word;
{% if staged %}
    if (block.staged) {
        return staged_word(at);
    }
{% endif %}
    return a[at / 4u][at % 4u];
}

// Word `index` of an array that starts at `byte` of the block, which is even if the block's size is.
fn word_of(block: Block, byte: u32, index: u32) -> u32 {
    let at = block.byte + byte;
    let low = block_word(block, index + at / 4u);
    let high = block_word(block, index + (at + 2u + BLOCK_SIZE % 2u) / 4u);
    let shift = select(16u, at % 4u * 8u, BLOCK_SIZE % 2u == 1u);
    return select((low >> shift) | (high << (32u - shift)), low, at % 4u == 0u);
}

// A word whose low byte is byte `byte` of the block. The next byte is there too, if `byte` and BLOCK_SIZE are even.
fn bytes_from(block: Block, byte: u32) -> u32 {
    let at = block.byte + byte;
    return block_word(block, at / 4u) >> (at % 4u * 8u);
}

// Takes `amount` from each of four bytes below 128, and gives signed bytes.
fn minus(codes: u32, amount: i32) -> u32 {
    return select((codes + u32(128 - amount) * 0x01010101u) ^ 0x80808080u, codes, amount == 0);
}

// Lane `lane` of 16 bytes that start at `byte`, whose low nibbles come before their high ones.
fn nibbles_of(block: Block, byte: u32, lane: u32) -> u32 {
    return (word_of(block, byte, lane % 4u) >> (lane & 4u)) & 0x0f0f0f0fu;
}

// Lane `lane` of subblock `subblock`, where 32 bytes hold two bits for each element of four subblocks.
fn pairs_of(block: Block, byte: u32, subblock: u32, lane: u32) -> u32 {
    return (word_of(block, byte, subblock / 4u * 8u + lane) >> (subblock % 4u * 2u)) & 0x03030303u;
}

// Moves each of the low four bits to bit `to` of a byte of its own.
fn spread_bits(bits: u32, to: u32) -> u32 {
    return ((bits & 15u) * (0x00204081u << to)) & (0x01010101u << to);
}

// The scale for fast arithmetic: NaN if its product with an f16 may be subnormal, unless it only scales zeros.
fn fast_weight_scale(block: Block, only_zeros: bool) -> f32 {
    let scale = weight_scale(block);
    return select(poison_below(scale, -102), scale, only_zeros || !HAS_TINY_SCALES);
}

// What the mins take from a subblock, given the sums of the activations' 32 and first 16 codes.
fn min_share(block: Block, subblock: u32, sums: vec2i) -> i32 {
    if (HAS_HALVES) {
        return weight_min(block, subblock, 0u) * sums.y + weight_min(block, subblock, 1u) * (sums.x - sums.y);
    }
    return weight_min(block, subblock, 0u) * sums.x;
}

// The same for OFFSET. vec_dot takes it from lane `subblock`, not from the lanes that it came from.
fn offset_share(block: Block, subblock: u32, sums: vec2i) -> i32 {
    let low = weight_factor(block, subblock, 0u) * sums.y;
    return OFFSET * (low + weight_factor(block, subblock, 1u) * (sums.x - sums.y));
}
