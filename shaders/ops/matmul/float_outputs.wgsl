// Outputs are numbered as they lie in memory: a convolution's go by pixel, which is its column, and then by channel.
{% set order = "yxzw" if patches else "xyzw" %}

fn output_index(number: u32) -> vec4u {
    return unravel(number, params.out.ne.{{ order }}).{{ order }};
}

fn output_number(index: vec4u) -> u32 {
    let at = index.{{ order }};
    let ne = params.out.ne.{{ order }};
    return at.x + ne.x * (at.y + ne.y * (at.z + ne.z * at.w));
}
