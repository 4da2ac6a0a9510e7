// The last pass of a norm: out = (a - mean) * scale, with several loads in flight.
{{ use("view/store") }}

fn store_scaled(index: vec4u, i: u32, x: f32, centred: bool, mean: f32, scale: f32) {
    if (i < params.a.ne.x) {
        var deviation = x;
        if (centred) {
            deviation = exact_sub(x, mean);
        }
        out_store(address(params.out, index) + i * params.out.nb.x, exact_mul(deviation, scale));
    }
}

fn scale_row(thread: u32, index: vec4u, centred: bool, mean: f32, scale: f32) {
    let row = address(params.a, index);
    let count = params.a.ne.x;
    for (var first = thread; first < count; first += 4u * THREADS) {
        let i = first + vec4u(0u, 1u, 2u, 3u) * THREADS;
        let inside = min(i, vec4u(count - 1u));
        let x = vec4f(element(row, inside.x), element(row, inside.y), element(row, inside.z), element(row, inside.w));
        store_scaled(index, i.x, x.x, centred, mean, scale);
        store_scaled(index, i.y, x.y, centred, mean, scale);
        store_scaled(index, i.z, x.z, centred, mean, scale);
        store_scaled(index, i.w, x.w, centred, mean, scale);
    }
}
