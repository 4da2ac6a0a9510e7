// A step of C's `sum += x * y`, as gcc builds it: the products that fill its vectors are rounded and then added in
// order, and only those left over are fused. cpu/compiler.py says which those are.
fn add_product(sum: f32, x: f32, y: f32, fused: bool) -> f32 {
    return exact_fma(select(exact_mul(x, y), x, fused), select(1.0, y, fused), sum);
}
