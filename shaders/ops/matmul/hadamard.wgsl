// ggml_compute_forward_fwht: each element is scaled, and then pairs 1, 2, 4 ... apart become (u + v, u - v).
// A dispatch does `levels` such rounds in workgroup memory. After the first, it goes on from what `out` holds.
{{ use("view/load", view="b") }}
{{ binding("out", "f32") }}

const SIZE = {{ size }}u;
var<workgroup> values: array<f32, SIZE>;

// The index of the dispatch's nth value. Values are numbered so that those that meet in these rounds are neighbours.
fn index_of(n: u32) -> vec4u {
    let rest = n >> params.levels;
    let low = extractBits(rest, 0u, params.done);
    let element = ((((rest >> params.done) << params.levels) | extractBits(n, 0u, params.levels)) << params.done) | low;
    return unravel(element, params.out.ne);
}

fn kernel(group: u32, thread: u32) {
    for (var i = thread; i < SIZE; i += THREADS) {
        let index = min(index_of(group * SIZE + i), params.out.ne - 1u);
        if (params.done == 0u) {
            values[i] = exact_mul(b_load(address(params.b, index)), params.scale);
        } else {
            values[i] = out[address(params.out, index) / 4u];
        }
    }
    workgroupBarrier();
    for (var level = 0u; level < params.levels; level++) {
        let distance = 1u << level;
        for (var pair = thread; pair < SIZE / 2u; pair += THREADS) {
            let i = 2u * pair - (pair & (distance - 1u));
            let u = values[i];
            let v = values[i + distance];
            values[i] = exact_add(u, v);
            values[i + distance] = exact_sub(u, v);
        }
        workgroupBarrier();
    }
    for (var i = thread; i < SIZE; i += THREADS) {
        let index = index_of(group * SIZE + i);
        if (index.w < params.out.ne.w) {
            out[address(params.out, index) / 4u] = values[i];
        }
    }
}
