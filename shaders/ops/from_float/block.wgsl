// The CPU's from_float for a quantized `out`, one block to a thread.
// Each type's file defines quantize(), which reads `x` and sets the bits of `block`, which start as zeros.
// All but Q8_0 are built without FMA, so nothing is fused.
// Long loops take their counts through no_unroll, which keeps compiling short.
{{ use("ops/from_float/" ~ types.out.name) }}

const OUT_SIZE = {{ types.out.size }}u;
alias Unit = array<u32, {{ types.out.size // 4 + 1 }}>;

var<private> x: array<f32, UNIT>;
var<private> block: Unit;

// For a field that stays within one word.
fn put_bits(byte: u32, shift: u32, bits: u32) {
    block[byte / 4u] |= bits << (byte % 4u * 8u + shift);
}

// The low `width` bits of value i of an array that starts at `byte`.
// The values fill the lowest free bits of `stride` bytes in turn, and then go on to the next bytes.
fn put_field(byte: u32, width: u32, stride: u32, i: u32, value: u32) {
    let per_byte = 8u / width;
    let at = byte + i / stride / per_byte * stride + i % stride;
    put_bits(at, i / stride % per_byte * width, value & ((1u << width) - 1u));
}

fn signed_byte(bits: u32) -> i32 {
    return bitcast<i32>(bits << 24u) >> 24u;
}

// The first element of the largest magnitude, with its sign. NaNs are skipped.
fn signed_max(first: u32, count: u32) -> f32 {
    var extreme = 0.0;
    for (var i = first; i < first + count; i++) {
        extreme = select(extreme, x[i], greater(absolute(x[i]), absolute(extreme)));
    }
    return extreme;
}

fn inverse_or_zero(scale: f32) -> f32 {
    return select(exact_div(1.0, scale), 0.0, magnitude(scale) == 0u);
}

fn read_unit(row: u32, first: u32) -> Unit {
    for (var i = 0u; i < UNIT; i++) {
        x[i] = element_value(row, first + i);
    }
    quantize();
    return block;
}

{{ binding("out", "atomic<u32>") }}

// A block may start at any byte, so its first and last words may hold a neighbour's bytes too.
fn write_unit(at: u32, unit: Unit) {
    var words = unit;
    let lead = at % 4u;
    var carry = 0u;
    for (var word = 0u; word * 4u < lead + OUT_SIZE; word++) {
        let own = select(0u, words[min(word, OUT_SIZE / 4u)], word * 4u < OUT_SIZE);
        let bits = carry | (own << (lead * 8u));
        carry = (own >> 8u) >> (24u - lead * 8u);
        let after = 4u - min(lead + OUT_SIZE - word * 4u, 4u);
        let mask = (0xffffffffu << select(0u, lead * 8u, word == 0u)) & (0xffffffffu >> (after * 8u));
        if (mask == 0xffffffffu) {
            atomicStore(&out[at / 4u + word], bits);
        } else {
            atomicAnd(&out[at / 4u + word], ~mask);
            atomicOr(&out[at / 4u + word], bits);
        }
    }
}
