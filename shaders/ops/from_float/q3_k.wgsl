// quantize_row_q3_K_ref: the high bits, the low pairs of bits, 6-bit scales stored plus 32, and d.
{{ use("ops/from_float/around_zero") }}
const CODE_LIMIT = 4;

// make_q3_quants: up to five sweeps, in which each code moves to where the others' scale puts it if that fits better.
fn fitted_scale(first: u32, extreme: f32) -> f32 {
    let factor = exact_div(-4.0, extreme);
    var sums = sums_with(first, factor);
    code_with(first, factor);
    var changed = true;
    for (var sweep = 0u; sweep < 5u && changed; sweep++) {
        changed = false;
        for (var i = first; i < first + no_unroll(PART); i++) {
            let own = share(i, codes[i] - CODE_LIMIT);
            let others = plus(sums, vec2f(negate(own.x), negate(own.y)));
            let code = nearest_code(exact_div(exact_mul(x[i], others.y), others.x));
            let moved = plus(others, share(i, code));
            let better = greater(product3(moved.x, moved.x, sums.y), product3(sums.x, sums.x, moved.y));
            if (greater(others.x, 0.0) && code != codes[i] - CODE_LIMIT && greater(moved.y, 0.0) && better) {
                codes[i] = code + CODE_LIMIT;
                sums = moved;
                changed = true;
            }
        }
    }
    return select(0.0, exact_div(sums.x, sums.y), greater(sums.y, 0.0));
}

fn quantize() {
    fit_parts();
    let extreme = signed_max_scale();
    if (magnitude(extreme) != 0u) {
        let factor = exact_div(-32.0, extreme);
        let d = put_block_scale(factor);
        for (var part = 0u; part < PARTS; part++) {
            let scale = clamp(signed_byte(bitcast<u32>(nearest_by_adding(exact_mul(factor, scales[part])))), -32, 31);
            put_field(96u, 4u, 8u, part, u32(scale + 32));
            put_field(104u, 2u, 4u, part, u32(scale + 32) >> 4u);
            recode(part, exact_mul(d, from_int(scale)), 0.0, -CODE_LIMIT, CODE_LIMIT - 1);
        }
    }
    put_codes(0u, 1u, 32u, 2u);
    put_codes(32u, 2u, 32u, 0u);
}
