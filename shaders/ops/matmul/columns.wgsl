// The layout of quantized activations, and of weights unpacked for tiles. Rows are padded with zeros to `runs` runs.
//
// A run of 32 activations is 32 signed codes and these words:
const FAST_SCALE = 0u;  // the scale, or NaN if the run needs exact arithmetic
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

// For tiles, a run is three quads, and panels of `width` rows interleave them.
fn quad_of(first: u32, run: u32, part: u32) -> u32 {
    return first + (run * 3u + part) * params.width;
}

// A row that stands alone is spans of 8 runs. A quad holds one word of each of four runs: the codes lane by lane,
// the fast scales, and the sums. A spare quad starts each span in other banks. The scales follow the last span.
const SCALES_QUAD = 16u;
const SUMS_QUAD = 18u;
const SPAN_QUADS = 21u;

fn span_word(first: u32, run: u32, quad: u32) -> u32 {
    return (first + run / 8u * SPAN_QUADS + quad) * 4u + run % 4u;
}

fn codes_word(first: u32, run: u32, lane: u32) -> u32 {
    let alone = span_word(first, run, run % 8u / 4u * 8u + lane);
    return select(quad_of(first, run, lane / 4u) * 4u + lane % 4u, alone, params.width == 1u);
}

fn field_word(first: u32, run: u32, field: u32) -> u32 {
    var alone = span_word(first, run, select(SUMS_QUAD, SCALES_QUAD, field == FAST_SCALE) + run % 8u / 4u);
    if (field == SCALE) {
        alone = (first + params.subblocks / 8u * SPAN_QUADS) * 4u + run;
    }
    return select(quad_of(first, run, 2u) * 4u + field, alone, params.width == 1u);
}
