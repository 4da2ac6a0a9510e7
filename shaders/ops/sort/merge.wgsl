// For ggml_compute_forward_argsort of long rows: merges neighbouring sorted tiles of `width` items.
// Each item finds by bisection how many of the other tile precede it. No two items are equal, so any method would do.
{{ binding("tiles", "vec2u") }}
{{ binding("sorted", "vec2u") }}

fn kernel(group: u32, thread: u32) {
    let n = group * THREADS + thread;
    if (n >= params.count) {
        return;
    }
    let i = n % params.length;
    let own = tiles[n];
    let other = min((i ^ params.width) & ~(params.width - 1u), params.length);
    var low = other;
    var high = min(other + params.width, params.length);
    while (low < high) {
        let middle = (low + high) / 2u;
        if (less64(tiles[n - i + middle], own)) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    sorted[n - (i & params.width) + low - other] = own;
}
