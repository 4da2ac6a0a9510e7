// quantize_row_q1_0_ref: the mean magnitude, summed in order in f32, and a bit for each element that is at least zero.

fn quantize() {
    var sum = 0.0;
    for (var i = 0u; i < UNIT; i++) {
        sum = exact_add(sum, absolute(x[i]));
        put_field(2u, 1u, 1u, i, u32(rank(x[i]) >= 0 && !is_nan(x[i])));
    }
    put_bits(0u, 0u, to_half(exact_div(sum, f32(UNIT))));
}
