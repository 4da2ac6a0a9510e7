// The end of ggml_compute_forward_conv_transpose_1d and 2d. "a" has a dot product for each tap and channel of each
// input pixel. An output adds those that land on it to +0, in the order of the input pixels.
{{ use("ops/generate/per_element") }}
{{ binding("a", "f32") }}

fn bits_at(index: vec4u) -> u32 {
    let taps = vec2u(params.taps0, params.taps1);
    let size = vec2u(params.width, params.a.ne.y / params.width);
    let first = (max(index.xy + 1u, taps) - taps + params.step - 1u) / params.step;
    let end = min(index.xy / params.step + 1u, size);
    var sum = from_bits(0u);
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let tap = index.xy - vec2u(x, y) * params.step;
            let row = (index.z * taps.y + tap.y) * taps.x + tap.x;
            sum = exact_add(sum, a[address(params.a, vec4u(row, y * size.x + x, index.w, 0u)) / 4u]);
        }
    }
    return bitcast<u32>(sum);
}
