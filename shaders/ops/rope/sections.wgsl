// ggml_mrope_cache_init's sections: a token has four positions, and each pair of a row takes one of them.

// Which position a pair takes, and how many pairs came since that angle started.
fn axis_and_steps(pair: u32) -> vec2u {
    let sizes = vec4u(params.section0, params.section1, params.section2, params.section3);
    let starts = vec4u(0u, sizes.x, sizes.x + sizes.y, sizes.x + sizes.y + sizes.z);
    let sector = pair % (starts.w + sizes.w);
    var axis = u32(sector >= starts.y) + u32(sector >= starts.z) + u32(sector >= starts.w);
    var steps = pair;
    if (params.interleaved != 0u) {
        axis = select(3u, sector % 3u, sector < 3u * sizes[sector % 3u]);
    }
    // In vision mode a section starts its angle anew, unless an empty one before it starts at the same pair.
    if (params.vision != 0u && (axis == 0u || sizes[max(axis, 1u) - 1u] != 0u)) {
        steps = sector - starts[axis];
    }
    return vec2u(axis, steps);
}
