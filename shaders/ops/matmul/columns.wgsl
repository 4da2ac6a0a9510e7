// The layout of quantized activations, and of weights unpacked for tiles. A quad is four words.
// Rows are padded with zeros to whole superblocks, which makes `params.subblocks` subblocks.
//
// A subblock of activations is 32 signed codes and these words:
const FAST_SCALE = 0u;  // the scale, or NaN if the subblock needs exact arithmetic
const SCALE = 1u;
const SUMS = 2u;  // of all the codes, and of the first 16, as two 16-bit integers; for Q8_1 its scaled sum
const FLOAT_SUM = 3u;  // of all the codes; for tiles only

fn unpack_sums(word: u32) -> vec2i {
    return bitcast<vec2i>(vec2u(word << 16u, word)) >> vec2u(16u);
}

// Rounds a count of rows up to whole panels, whose width is a power of two.
fn padded(rows: u32) -> u32 {
    return (rows + params.width - 1u) & ~(params.width - 1u);
}

// The first quad of a row. `index` is (unused, row, batch, batch), in a tensor whose shape is `ne`.
fn first_quad(index: vec4u, ne: vec4u) -> u32 {
    let in_panel = index.y & (params.width - 1u);
    return ((index.w * ne.z + index.z) * padded(ne.y) + index.y - in_panel) * params.subblocks * 3u + in_panel;
}

// For tiles, a subblock is three quads, and panels of `width` rows interleave them.
fn quad_of(first: u32, subblock: u32, part: u32) -> u32 {
    return first + (subblock * 3u + part) * params.width;
}

// For mul_mat_vec the width is 1, and a row is a series of superblocks. Each of their quads holds one word of four
// subblocks: the codes lane by lane, then the fast scales, then the sums. A spare quad starts the next superblock in
// other banks of workgroup memory. The exact scales follow the last superblock.
const SCALES_QUAD = 16u;
const SUMS_QUAD = 18u;
const SUPERBLOCK_QUADS = 21u;

fn superblock_word(first: u32, subblock: u32, quad: u32) -> u32 {
    return (first + subblock / 8u * SUPERBLOCK_QUADS + quad) * 4u + subblock % 4u;
}

fn codes_word(first: u32, subblock: u32, lane: u32) -> u32 {
    let untiled = superblock_word(first, subblock, subblock % 8u / 4u * 8u + lane);
    return select(quad_of(first, subblock, lane / 4u) * 4u + lane % 4u, untiled, params.width == 1u);
}

fn field_word(first: u32, subblock: u32, field: u32) -> u32 {
    let quad = select(SUMS_QUAD, SCALES_QUAD, field == FAST_SCALE) + subblock % 8u / 4u;
    var untiled = superblock_word(first, subblock, quad);
    if (field == SCALE) {
        untiled = (first + params.subblocks / 8u * SUPERBLOCK_QUADS) * 4u + subblock;
    }
    return select(quad_of(first, subblock, 2u) * 4u + field, untiled, params.width == 1u);
}
