// For ggml_compute_forward_mul_mat_id: copies the tiles' products to the result. A workgroup takes a place.
{{ use("ops/experts/place") }}
{{ binding("out") }}

fn kernel(group: u32, thread: u32) {
    let place = place_of(group, params.out);
    if (place.in_view) {
        for (var i = thread; i < params.out.ne.x; i += THREADS) {
            out[place.unsorted + i] = select(0u, tiles[place.sorted + i], place.has_expert);
        }
    }
}
