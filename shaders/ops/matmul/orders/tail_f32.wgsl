// The elements after the last whole step, added in order in f32, as in ggml_vec_dot_f32. Where the compiler
// vectorised that loop, the products that fill its vectors are rounded, and only the rest are fused.
fn add_tail(at: vec2u, total: f32) -> f32 {
    var sum = total;
    var k = params.tail;
    for (; k < params.first_fused; k++) {
        sum = exact_add(sum, exact_mul(a_at(at.x, k), b_at(at.y, k)));
    }
    for (; k < params.k; k++) {
        sum = exact_fma(a_at(at.x, k), b_at(at.y, k), sum);
    }
    return sum;
}
