// A step of C's `sum += x * y` over `count` terms, as gcc builds it: the products that fill vectors of
// TAIL_VECTOR are rounded and then added in order, and only those left over are fused.
const TAIL_VECTOR = {{ tail_vector }}u;

fn add_product(sum: f32, x: f32, y: f32, i: u32, count: u32) -> f32 {
    let fused = i >= count / TAIL_VECTOR * TAIL_VECTOR;
    return exact_fma(select(exact_mul(x, y), x, fused), select(1.0, y, fused), sum);
}
