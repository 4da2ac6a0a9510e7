// Division toward zero, which ggml lacks. The lowest integer over -1 wraps, and anything over zero is 0.
fn op_div_integers(x: i32, y: i32) -> i32 {
    let quotient = bitcast<i32>(bitcast<u32>(abs(x)) / max(bitcast<u32>(abs(y)), 1u));
    return select(select(quotient, -quotient, (x ^ y) < 0), 0, y == 0);
}
