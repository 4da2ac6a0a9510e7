// What the quantizers of activations share. A workgroup takes a superblock of a row. A thread takes PER_THREAD of its
// elements, in the first components of a vector: four, or one if there is so little work that code size decides.
// The kernel supplies `quantize`, and if the argument `scaled_sum` is set, a function of that name.
{% set each = 256 // threads %}
const PER_THREAD = {{ each }}u;
const SUBBLOCK_THREADS = 32u / PER_THREAD;
{{ use("ops/matmul/columns") }}
{{ use("ops/matmul/prologue", each=each) }}
{{ binding("columns") }}

var<workgroup> values: array<f32, 256>;
var<workgroup> codes: array<i32, 256>;
var<workgroup> code_sums: array<i32, THREADS>;

struct Quantized {
    codes: vec4i,  // before they saturate
    scale: f32,
    needs_exact: bool,  // whether fast arithmetic could go wrong on this block
}

// x86's cvtps2dq. A sum with 1.5 * 2^23 has the nearest integer in its low bits.
fn rounded(scaled: f32) -> i32 {
    if (takes_slow_path(magnitude(scaled) >= bitcast<u32>(0x1p22f))) {
        return nearest_int(scaled);
    }
    return bitcast<i32>(fast_add(scaled, 0x1.8p23)) - bitcast<i32>(0x1.8p23f);
}

// The last steps of the horizontal maximum of eight lanes.
fn x86_max8(v: array<f32, 8>) -> f32 {
    let even = x86_max(x86_max(v[4], v[0]), x86_max(v[6], v[2]));
    return x86_max(even, x86_max(x86_max(v[5], v[1]), x86_max(v[7], v[3])));
}

// A block of zeros is too common for the slow path of a division by zero.
fn quotient_or_zero(a: f32, b: f32) -> f32 {
    return select(exact_div(a, select(b, 1.0, magnitude(b) == 0u)), 0.0, magnitude(b) == 0u);
}

fn abs_value(i: u32) -> f32 {
    return absolute(values[i]);
}

fn kernel(group: u32, thread: u32) {
    let ne = params.b.ne;
    let index = unravel(group, vec4u(params.subblocks / 8u, padded(ne.y), ne.zw));
    let own = thread * PER_THREAD;
    let k = index.x * 256u + own;
    let found = activations(thread, vec4u(min(k, ne.x - PER_THREAD), min(index.y, ne.y - 1u), index.zw));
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
    let subblock = k / 32u;
    if (own % 4u == 0u) {
        let four = vec4i(codes[own], codes[own + 1u], codes[own + 2u], codes[own + 3u]);
        columns[codes_word(first, subblock, own / 4u % 8u)] = pack4xI8(four);
    }
    if (own % 32u == 0u) {
        var low = 0;
        var high = 0;
        for (var i = 0u; i < SUBBLOCK_THREADS / 2u; i++) {
            low += code_sums[thread / SUBBLOCK_THREADS * SUBBLOCK_THREADS + i];
            high += code_sums[thread / SUBBLOCK_THREADS * SUBBLOCK_THREADS + SUBBLOCK_THREADS / 2u + i];
        }
        let fast_scale = select(bitcast<u32>(block.scale), QUIET_NAN, block.needs_exact);
        columns[field_word(first, subblock, FAST_SCALE)] = fast_scale;
        columns[field_word(first, subblock, SCALE)] = bitcast<u32>(block.scale);
{% if scaled_sum %}
        columns[field_word(first, subblock, SUMS)] = bitcast<u32>(scaled_sum(low + high));
{% else %}
        columns[field_word(first, subblock, SUMS)] = (bitcast<u32>(low + high) & 0xffffu) | (bitcast<u32>(low) << 16u);
{% endif %}
        if (params.width > 1u) {
            columns[field_word(first, subblock, FLOAT_SUM)] = bitcast<u32>(from_int(low + high));
        }
    }
}
