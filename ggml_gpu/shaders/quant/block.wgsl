// Reading blocks of the quantized view `a`, which lie in ggml's layout at any even byte.
//
// A block is runs of 32 elements, and a run is eight lanes of four. An element is worth
//   weight_scale * weight_factor * (code - OFFSET) - weight_min_scale * weight_min.
// Each type's file defines OFFSET and
//   weight_codes(block, run, lane) -> u32    four signed bytes
//   weight_scale(block) -> f32
//   weight_factor(block, run, half) -> i32   if a block has several runs; half is 0 or 1
//   weight_min_scale(block) -> f32, weight_min(block, run) -> i32    if it has mins

{% set kind = weight_types[types.a.name] %}
{{ binding("a", "vec4u") }}

const BLOCK_SIZE = {{ types.a.size }}u;
const BLOCK_RUNS = {{ types.a.block // 32 }}u;
const HAS_MINS = {{ kind.mins | lower }};

// It starts at 4 * word + byte. Kernels keep `byte` constant where they can, so that the shifts below fold away.
struct Block {
    staged: bool,  // and so read through the kernel's staged_word
    word: u32,
    byte: u32,
}

fn block_in_memory(at: u32) -> Block {
    return Block(false, at / 4u, select(at & 2u, 0u, BLOCK_SIZE % 4u == 0u));
}

fn block_word(block: Block, word: u32) -> u32 {
    let at = block.word + word;
{% if staged is defined %}
    if (block.staged) {
        return staged_word(at);
    }
{% endif %}
    return a[at / 4u][at % 4u];
}

// Word `index` of an array that starts at an even `byte` of the block.
fn word_of(block: Block, byte: u32, index: u32) -> u32 {
    let at = block.byte + byte;
    let low = block_word(block, index + at / 4u);
    let high = block_word(block, index + (at + 2u) / 4u);
    return select((low >> 16u) | (high << 16u), low, at % 4u == 0u);
}

// The low byte is the block's `byte`, and the next follows if `byte` is even.
fn bytes_from(block: Block, byte: u32) -> u32 {
    let at = block.byte + byte;
    return block_word(block, at / 4u) >> (at % 4u * 8u);
}

// Takes `amount` from each of four bytes below 128, and gives signed bytes.
fn minus(codes: u32, amount: i32) -> u32 {
    return select((codes + u32(128 - amount) * 0x01010101u) ^ 0x80808080u, codes, amount == 0);
}

{% include "quant/" ~ types.a.name ~ ".wgsl" %}

{% if types.a.block == 32 %}
fn weight_factor(block: Block, run: u32, half: u32) -> i32 { return 1; }
{% endif %}
{% if not kind.mins %}
fn weight_min_scale(block: Block) -> f32 { return 0.0; }
fn weight_min(block: Block, run: u32) -> i32 { return 0; }
{% endif %}

// What OFFSET takes from a run's products, given the sums of the activations' 32 and first 16 codes.
// vec_dot takes it from lane `run`, not from the lanes that it came from.
fn offset_share(block: Block, run: u32, sums: vec2i) -> i32 {
    return OFFSET * (weight_factor(block, run, 0u) * sums.y + weight_factor(block, run, 1u) * (sums.x - sums.y));
}
