// ggml_vec_argmax_f32: the last of the largest elements. A NaN makes its running maximum start again,
// so only the last stretch of numbers counts. One workgroup takes a row.
{{ use("ops/row") }}
{{ use("reduce/across_threads", name="best_of_threads", type="vec2u", combine="max64") }}
{{ binding("out") }}

const NAN_KEY = 0xffffffffu;

fn max64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, less64(a, b));
}

// The index and key of the last element with the highest key. The key is 0 if there is none.
fn best(thread: u32, row: u32, start: u32, stop: u32, any_number: bool) -> vec2u {
    var found = vec2u();
    for (var i = start + thread; i < stop; i += THREADS) {
        let x = element(row, i);
        let by_size = select(bitcast<u32>(rank(x)) ^ SIGN, NAN_KEY, is_nan(x));
        found = max64(found, vec2u(i, select(by_size, u32(!is_nan(x)), any_number)));
    }
    return best_of_threads(thread, found);
}

fn kernel(group: u32, thread: u32) {
    let index = row_index(group);
    let row = address(params.a, index);
    var found = best(thread, row, 0u, params.a.ne.x, false);
    if (found.y == NAN_KEY) {
        let last_number = best(thread, row, 0u, params.a.ne.x, true);
        let stop = select(0u, last_number.x + 1u, last_number.y != 0u);
        let earlier = best(thread, row, 0u, stop, false);
        found = best(thread, row, select(0u, earlier.x + 1u, earlier.y == NAN_KEY), stop, false);
    }
    if (thread == 0u) {
        out[address(params.out, index) / 4u] = found.x;
    }
}
