// The first step of ggml_compute_forward_argsort for long rows: a workgroup sorts a tile of THREADS items.
{{ use("ops/sort/items") }}
{{ binding("sorted", "vec2u") }}

fn kernel(group: u32, thread: u32) {
    let length = params.a.ne.x;
    let tiles = ceil_div(length, THREADS);
    let first = group % tiles * THREADS;
    let own = item_of(address(params.a, row_index(group / tiles)), min(first + thread, length - 1u));
    let place = place_in_group(thread, own, min(length - first, THREADS));
    if (first + thread < length) {
        sorted[group / tiles * length + first + place] = own;
    }
}
