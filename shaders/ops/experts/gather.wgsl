// For ggml_compute_forward_mul_mat_id: copies its rows into the tiles. A workgroup takes a place.
{{ use("ops/experts/place") }}
{{ binding("b") }}

fn kernel(group: u32, thread: u32) {
    let place = place_of(group, params.b);
    // A vacant place gets zeros. What was left in it might send the kernels down their slow paths.
    if (place.has_expert && (place.in_view || place.vacant)) {
        for (var i = thread; i < params.b.ne.x; i += THREADS) {
            tiles[place.sorted + i] = select(0u, b[select(0u, place.unsorted + i, place.in_view)], place.in_view);
        }
    }
}
