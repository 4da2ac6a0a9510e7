// A step of C's `sum += x * y` over `count` terms, as gcc builds it: the products that fill vectors of
// `tail_vector` are rounded and then added in order, and only those left over are fused.
fn add_product(sum: f32, x: f32, y: f32, i: u32, count: u32) -> f32 {
    let fused = i >= count / {{ tail_vector }}u * {{ tail_vector }}u;
    return exact_fma(select(exact_mul(x, y), x, fused), select(1.0, y, fused), sum);
}
