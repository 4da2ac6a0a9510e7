// What the quantizers share that fit a scale to each part of PART elements, and then quantize those scales.

const PARTS = UNIT / PART;
// A part whose elements are all smaller than this counts as zeros.
const NEGLIGIBLE = 1e-15;

var<private> codes: array<i32, UNIT>;  // from 0 up
var<private> scales: array<f32, PARTS>;

// ggml's nearest_int, which adds 1.5 * 2^23 and takes the mantissa. It wraps what is too large.
fn nearest_by_adding(value: f32) -> i32 {
    return select(i32(bitcast<u32>(exact_add(value, 12582912.0)) & 0x7fffffu) - 0x400000, 0, is_nan(value));
}

fn product3(a: f32, b: f32, c: f32) -> f32 {
    return exact_mul(exact_mul(a, b), c);
}

// The first scale of the largest magnitude, with its sign.
fn signed_max_scale() -> f32 {
    var extreme = 0.0;
    for (var part = 0u; part < PARTS; part++) {
        extreme = select(extreme, scales[part], greater(absolute(scales[part]), absolute(extreme)));
    }
    return extreme;
}

// Codes a part anew for its scale as it is stored. If that is zero, the codes from the fit remain.
fn recode(part: u32, scale: f32, offset: f32, lowest: i32, highest: i32) {
    for (var i = part * PART; i < (part + 1u) * no_unroll(PART) && magnitude(scale) != 0u; i++) {
        codes[i] = clamp(nearest_by_adding(exact_div(exact_add(x[i], offset), scale)), lowest, highest) - lowest;
    }
}

// Stores the `width` bits of every code that start at bit `shift`.
fn put_codes(byte: u32, width: u32, stride: u32, shift: u32) {
    for (var i = 0u; i < UNIT; i++) {
        put_field(byte, width, stride, i, u32(codes[i]) >> shift);
    }
}
