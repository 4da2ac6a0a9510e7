// What the quantizers of activations share. A workgroup takes 256 elements of a row, and a thread takes four.
// Any threads past 64 are there to help the feed. Afterwards they only repeat the others.
{% include "ops/matmul/columns.wgsl" %}
{% include "ops/matmul/feed.wgsl" %}
{{ binding("columns") }}

var<workgroup> values: array<f32, 256>;
var<workgroup> code_sums: array<i32, 64>;

struct Quantized {
    codes: vec4i,
    scale: f32,
    careful: bool,  // whether the fast kernels could go wrong on this block
}

// x86's cvtps2dq and saturating packs, for a value that is within 128 or is not finite.
fn x86_code(scaled: f32) -> i32 {
    return clamp(nearest_int(scaled), -128, 127);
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

fn run(group: u32, any_thread: u32) {
    let thread = any_thread % 64u;
    let ne = params.b.ne;
    let index = unravel(group, vec4u(params.runs / 8u, ceil_div(ne.y, params.width) * params.width, ne.zw));
    let k = index.x * 256u + thread * 4u;
    let found = activations(any_thread, vec4u(min(k, ne.x - 4u), min(index.y, ne.y - 1u), index.zw));
    let x = select(vec4f(), found, k < ne.x && index.y < ne.y);
    {% for i in range(4) %}
    values[thread * 4u + {{ i }}u] = x[{{ i }}];
    {% endfor %}
    let block = quantize(thread, x);

    let first = first_quad(index, ne);
    let run = k / 32u;
    let lane = thread % 8u;
    columns[codes_word(first, run, lane)] = pack4xI8(block.codes);
    code_sums[thread] = {{ "unsaturated_sum" if scaled_sum is defined else "block.codes.x + block.codes.y + block.codes.z + block.codes.w" }};
    workgroupBarrier();
    if (lane == 0u) {
        let low = code_sums[thread] + code_sums[thread + 1u] + code_sums[thread + 2u] + code_sums[thread + 3u];
        let high = code_sums[thread + 4u] + code_sums[thread + 5u] + code_sums[thread + 6u] + code_sums[thread + 7u];
        columns[field_word(first, run, FAST_SCALE)] = select(bitcast<u32>(block.scale), QUIET_NAN, block.careful);
        columns[field_word(first, run, SCALE)] = bitcast<u32>(block.scale);
{% if scaled_sum is defined %}
        columns[field_word(first, run, SUMS)] = bitcast<u32>(scaled_sum(low + high));
{% else %}
        columns[field_word(first, run, SUMS)] = (bitcast<u32>(low + high) & 0xffffu) | (bitcast<u32>(low) << 16u);
{% endif %}
        if (params.width > 1u) {
            columns[field_word(first, run, FLOAT_SUM)] = bitcast<u32>(from_int(low + high));
        }
    }
}
