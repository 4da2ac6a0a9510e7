// What the quantizers of activations share. A workgroup takes 256 elements of a row, and a thread takes EACH of them,
// in the first places of a vector: four, or one where there are so few that only the length of the code counts.
{% set each = 256 // threads %}
const EACH = {{ each }}u;
const RUN_THREADS = 32u / EACH;
{{ use("ops/matmul/columns") }}
{{ use("ops/matmul/prologue", each=each) }}
{{ binding("columns") }}

var<workgroup> values: array<f32, 256>;
var<workgroup> codes: array<i32, 256>;
var<workgroup> code_sums: array<i32, THREADS>;

struct Quantized {
    codes: vec4i,  // before they saturate
    scale: f32,
    careful: bool,  // whether the fast kernels could go wrong on this block
}

// x86's cvtps2dq. A sum with 1.5 * 2^23 has the nearest integer in its low bits.
fn rounded(scaled: f32) -> i32 {
    if (is_rare(magnitude(scaled) >= bitcast<u32>(0x1p22f))) {
        return nearest_int(scaled);
    }
    return bitcast<i32>(fast_add(scaled, 0x1.8p23)) - bitcast<i32>(0x1.8p23f);
}

// The last steps of the horizontal maximum of eight lanes.
fn x86_max8(v: array<f32, 8>) -> f32 {
    return x86_max(x86_max(x86_max(v[4], v[0]), x86_max(v[6], v[2])), x86_max(x86_max(v[5], v[1]), x86_max(v[7], v[3])));
}

// A block of zeros is too common to go by way of a division by zero.
fn quotient_or_zero(a: f32, b: f32) -> f32 {
    return select(exact_div(a, select(b, 1.0, magnitude(b) == 0u)), 0.0, magnitude(b) == 0u);
}

fn size_of(i: u32) -> f32 {
    return absolute(values[i]);
}

fn run(group: u32, thread: u32) {
    let ne = params.b.ne;
    let index = unravel(group, vec4u(params.subblocks / 8u, padded(ne.y), ne.zw));
    let own = thread * EACH;
    let k = index.x * 256u + own;
    let found = activations(thread, vec4u(min(k, ne.x - EACH), min(index.y, ne.y - 1u), index.zw));
    let x = select(vec4f(), found, k < ne.x && index.y < ne.y);
    {% for i in range(each) %}
    values[own + {{ i }}u] = x[{{ i }}];
    {% endfor %}
    let block = quantize(thread, x);
    let saturated = clamp(block.codes, vec4i(-128), vec4i(127));
    {% for i in range(each) %}
    codes[own + {{ i }}u] = saturated[{{ i }}];
    {% endfor %}
    code_sums[thread] = dot({{ "block.codes" if scaled_sum else "saturated" }}, vec4i(1));
    workgroupBarrier();

    let first = first_quad(index, ne);
    let run = k / 32u;
    if (own % 4u == 0u) {
        let four = vec4i(codes[own], codes[own + 1u], codes[own + 2u], codes[own + 3u]);
        columns[codes_word(first, run, own / 4u % 8u)] = pack4xI8(four);
    }
    if (own % 32u == 0u) {
        var low = 0;
        var high = 0;
        for (var i = 0u; i < RUN_THREADS / 2u; i++) {
            low += code_sums[thread / RUN_THREADS * RUN_THREADS + i];
            high += code_sums[thread / RUN_THREADS * RUN_THREADS + RUN_THREADS / 2u + i];
        }
        columns[field_word(first, run, FAST_SCALE)] = select(bitcast<u32>(block.scale), QUIET_NAN, block.careful);
        columns[field_word(first, run, SCALE)] = bitcast<u32>(block.scale);
{% if scaled_sum %}
        columns[field_word(first, run, SUMS)] = bitcast<u32>(scaled_sum(low + high));
{% else %}
        columns[field_word(first, run, SUMS)] = (bitcast<u32>(low + high) & 0xffffu) | (bitcast<u32>(low) << 16u);
{% endif %}
        if (params.width > 1u) {
            columns[field_word(first, run, FLOAT_SUM)] = bitcast<u32>(from_int(low + high));
        }
    }
}
