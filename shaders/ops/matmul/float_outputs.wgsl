// Outputs are numbered as they lie in memory: a convolution's go by pixel, which is its column, and then by channel.
const BY_PIXEL = {{ patches }};

fn innermost_first(axes: vec4u) -> vec4u {
    return select(axes, axes.yxzw, BY_PIXEL);
}

fn output_index(number: u32) -> vec4u {
    return innermost_first(unravel(number, innermost_first(params.out.ne)));
}

fn output_number(index: vec4u) -> u32 {
    let at = innermost_first(index);
    let ne = innermost_first(params.out.ne);
    return at.x + ne.x * (at.y + ne.y * (at.z + ne.z * at.w));
}
