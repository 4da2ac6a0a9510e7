// The first step for long rows: a workgroup sorts each run of THREADS items.
{{ use("ops/sort/items") }}
{{ binding("sorted", "vec2u") }}

fn run(group: u32, thread: u32) {
    let length = params.a.ne.x;
    let runs = ceil_div(length, THREADS);
    let first = group % runs * THREADS;
    let own = item_of(address(params.a, row_index(group / runs)), min(first + thread, length - 1u));
    let place = place_in_group(thread, own, min(length - first, THREADS));
    if (first + thread < length) {
        sorted[group / runs * length + first + place] = own;
    }
}
