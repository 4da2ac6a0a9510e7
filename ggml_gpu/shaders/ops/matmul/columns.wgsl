// The layout of quantized activations, and of weights unpacked for tiles.
//
// A run of 32 elements is three quads: 16 signed codes, 16 more, and what scales them. For activations that is
//   x  the scale, or NaN if the run needs exact arithmetic
//   y  the scale
//   z  the sum of the codes
//   w  the sum of the first 16 codes.
// Panels of `width` rows interleave their quads, and rows are padded with zeros to `runs` runs.

// The first quad of a row. `index` is (unused, row, batch, batch), in a tensor whose shape is `ne`.
fn first_quad(index: vec4u, ne: vec4u) -> u32 {
    let panel = (index.w * ne.z + index.z) * ceil_div(ne.y, params.width) + index.y / params.width;
    return panel * params.runs * 3u * params.width + index.y % params.width;
}

fn quad_of(first: u32, run: u32, part: u32) -> u32 {
    return first + (run * 3u + part) * params.width;
}
