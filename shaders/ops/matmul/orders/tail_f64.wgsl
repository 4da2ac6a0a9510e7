// The elements after the last whole vector, as in ggml_vec_dot_f16_f32: f32 products, added in order in f64.
{{ use("arith/wide") }}
const STARTS_FROM_ZERO = {{ lanes.wide_parts > 0 }};  // whether the tree's total is added to +0, and so is never -0

fn add_wide_tail(at: vec2u, total: Wide) -> f32 {
    var sum = total;
    for (var k = params.tail; k < params.k; k++) {
        sum = wide_add(sum, widen(exact_mul(a_at(at.x, k), b_at(at.y, k))));
    }
    return narrow(sum);
}

fn add_tail(at: vec2u, total: f32) -> f32 {
    let start = select(total, from_bits(0u), STARTS_FROM_ZERO && magnitude(total) == 0u);
    if (params.tail == params.k) {
        return start;
    }
    return add_wide_tail(at, widen(start));
}
