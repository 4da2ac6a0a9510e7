// Four floats at a time, for the tuned kernels.

fn from_halves(words: vec2u) -> vec4f {
    return vec4f(from_half_pair(words.x), from_half_pair(words.y));
}

fn fma4(a: vec4f, b: vec4f, c: vec4f) -> vec4f {
    return vec4f(fast_fma(a.x, b.x, c.x), fast_fma(a.y, b.y, c.y), fast_fma(a.z, b.z, c.z), fast_fma(a.w, b.w, c.w));
}

// From 2^-79 up, a float times an f16 is a multiple of the smallest normal, so no sum of such products is subnormal.
const SAFE_FACTOR = -79;

fn guarded_query(x: vec4f) -> vec4f {
    return vec4f(
        poison_below(x.x, SAFE_FACTOR), poison_below(x.y, SAFE_FACTOR),
        poison_below(x.z, SAFE_FACTOR), poison_below(x.w, SAFE_FACTOR),
    );
}
