// ggml_flash_attn_ext_reduce_partials: a head's chunks are merged in order, less those that met no key.
// Thread c finds the two factors of chunk c; then each thread takes one output through the chunks.
{% from "repeat.wgsl" import repeat with context %}
{{ use("arith/expf") }}
{{ use("ops/attention/result") }}

const AHEAD = 16u;  // sums that are loaded together

var<workgroup> partials: array<vec2f, THREADS>;  // total and peak
var<workgroup> factors: array<vec2f, THREADS>;  // for what came before, and for the chunk

fn is_empty(chunk: u32) -> bool {
    return magnitude(partials[chunk].x) == 0u;
}

fn run(group: u32, thread: u32) {
    let slices = ceil_div(params.out.ne.x, THREADS);
    let row = vec3u(0u, group / slices, 0u);
    let element = group % slices * THREADS + thread;
    if (thread < params.chunks) {
        let state = states[state_index(row, 0u, thread)];
        partials[thread] = vec2f(state.total, state.peak);
    }
    workgroupBarrier();
    if (thread < params.chunks) {
        var before = from_bits(SIGN | INFINITY);
        for (var chunk = 0u; chunk < thread; chunk++) {
            before = select(x86_max(partials[chunk].y, before), before, is_empty(chunk));
        }
        let own = partials[thread].y;
        let peak = x86_max(own, before);
        factors[thread] = vec2f(libm_expf(exact_sub(before, peak)), libm_expf(exact_sub(own, peak)));
    }
    workgroupBarrier();
    if (element >= params.out.ne.x) {
        return;
    }
    var sum = from_bits(0u);
    var total = from_bits(0u);
    for (var first = 0u; first < params.chunks; first += AHEAD) {
        var sums: array<f32, AHEAD>;
        {% call repeat("i", 16) %}
        sums[i] = states[state_index(row, element, min(first + i, params.chunks - 1u))].sum;
        {% endcall %}
        for (var chunk = first; chunk < min(first + AHEAD, params.chunks); chunk++) {
            if (!is_empty(chunk)) {
                sum = exact_fma(sum, factors[chunk].x, exact_mul(sums[chunk - first], factors[chunk].y));
                total = exact_fma(total, factors[chunk].x, exact_mul(partials[chunk].x, factors[chunk].y));
            }
        }
    }
    store_result(row, element, sum, total);
}
