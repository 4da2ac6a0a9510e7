// Four steps of a polynomial in x, highest power first, with each product rounded. None may be subnormal.
fn horner(x: f32, first: f32, next: vec4f) -> f32 {
    var sum = first;
    for (var step = 0u; step < 4u; step++) {
        sum = fast_add(fast_mul(sum, x), next[step]);
    }
    return sum;
}
