// quantize_row_q6_K_ref: the low nibbles, the high pairs of bits, a signed byte of scale for each part, and d.
{{ use("ops/from_float/around_zero") }}
const CODE_LIMIT = 32;

// make_qx_quants: the largest element is put at -32, and then at each tenth from -31.1 to -32.9.
fn fitted_scale(first: u32, extreme: f32) -> f32 {
    var scale = 0.0;
    var gain = 0.0;
    for (var attempt = 0; attempt < 19; attempt++) {
        let tenths = select(attempt - 10 + i32(attempt >= 10), 0, attempt == 0);
        let factor = exact_div(negate(exact_add(32.0, exact_mul(0.1, from_int(tenths)))), extreme);
        let sums = sums_with(first, factor);
        if (attempt == 0 || (greater(sums.y, 0.0) && greater(exact_mul(sums.x, sums.x), exact_mul(gain, sums.y)))) {
            code_with(first, factor);
            scale = select(exact_div(sums.x, sums.y), 0.0, magnitude(sums.y) == 0u);
            gain = exact_mul(scale, sums.x);
        }
    }
    return scale;
}

fn quantize() {
    fit_parts();
    let extreme = signed_max_scale();
    if (greater(NEGLIGIBLE, absolute(extreme))) {
        return;
    }
    let factor = exact_div(-128.0, extreme);
    let d = put_block_scale(factor);
    for (var part = 0u; part < PARTS; part++) {
        let scale = bitcast<u32>(min(nearest_by_adding(exact_mul(factor, scales[part])), 127));
        put_field(192u, 8u, 1u, part, scale);
        recode(part, exact_mul(d, from_int(signed_byte(scale))), 0.0, -CODE_LIMIT, CODE_LIMIT - 1);
    }
    put_codes(0u, 4u, 64u, 0u);
    put_codes(128u, 2u, 32u, 4u);
}
