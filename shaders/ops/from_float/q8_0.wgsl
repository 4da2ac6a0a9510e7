// quantize_row_q8_0 on x86: with a = max|x|, the scale is f16(a / 127) and a code is rint(x * (127 / a)).

// maxps drops a NaN in its first operand, so the order of the maximum shows: eight lanes, then a 4-2-1 tree.
fn amax() -> f32 {
    var lanes: array<f32, 8>;
    for (var i = 0u; i < 32u; i++) {
        lanes[i % 8u] = x86_max(lanes[i % 8u], absolute(x[i]));
    }
    for (var i = 0u; i < 4u; i++) {
        lanes[i] = x86_max(lanes[i + 4u], lanes[i]);
    }
    return x86_max(x86_max(lanes[0], lanes[2]), x86_max(lanes[1], lanes[3]));
}

fn quantize() {
    let largest = amax();
    put_bits(0u, 0u, to_half(exact_div(largest, 127.0)));
    let factor = select(exact_div(127.0, largest), 0.0, magnitude(largest) == 0u);
    for (var i = 0u; i < 32u; i++) {
        put_bits(2u + i, 0u, bitcast<u32>(clamp(nearest_int(exact_mul(x[i], factor)), -128, 127)) & 0xffu);
    }
}
