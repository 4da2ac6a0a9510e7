// ggml_flash_attn_ext_reduce_partials: a head's chunks are merged in order, less those that met no key.
// Threads find the two factors of each chunk; then each thread takes one output through the chunks.
{{ use("libm/expf") }}
{{ use("ops/attention/result") }}

const AHEAD = 8u;  // sums that are loaded together

var<workgroup> partials: array<vec2f, THREADS>;  // total and maximum
var<workgroup> factors: array<array<f32, 2>, THREADS>;  // for what came before, and for the chunk
var<workgroup> sums: array<array<f32, THREADS>, AHEAD>;  // indexed, so not in registers

fn is_empty(chunk: u32) -> bool {
    return magnitude(partials[chunk].x) == 0u;
}

fn load_sums(row: vec3u, element: u32, first: u32, thread: u32) {
    {% call repeat("i", 8) %}
    let at = state_index(row, min(element, params.out.ne.x - 1u), min(first + i, params.chunks - 1u));
    sums[i][thread] = states[at].sum;
    {% endcall %}
}

fn kernel(group: u32, thread: u32) {
    let slices = ceil_div(params.out.ne.x, THREADS);
    let row = vec3u(0u, group / slices, 0u);
    let element = group % slices * THREADS + thread;
    if (thread < params.chunks) {
        let state = states[state_index(row, 0u, thread)];
        partials[thread] = vec2f(state.total, state.max_score);
    }
    workgroupBarrier();
    for (var item = thread; item < 2u * params.chunks; item += THREADS) {
        var before = from_bits(SIGN | INFINITY);
        for (var chunk = 0u; chunk < item / 2u; chunk++) {
            before = select(x86_max(partials[chunk].y, before), before, is_empty(chunk));
        }
        let own = partials[item / 2u].y;
        let power = exact_sub(select(before, own, item % 2u == 1u), x86_max(own, before));
        factors[item / 2u][item % 2u] = libm_expf(power);
    }
    workgroupBarrier();
    var sum = from_bits(0u);
    var total = from_bits(0u);
    for (var chunk = 0u; chunk < params.chunks; chunk++) {
        if (chunk % AHEAD == 0u) {
            load_sums(row, element, chunk, thread);
        }
        if (!is_empty(chunk)) {
            sum = exact_fma(sum, factors[chunk][0], exact_mul(sums[chunk % AHEAD][thread], factors[chunk][1]));
            total = exact_fma(total, factors[chunk][0], exact_mul(partials[chunk].x, factors[chunk][1]));
        }
    }
    if (element < params.out.ne.x) {
        store_result(row, element, sum, total);
    }
}
