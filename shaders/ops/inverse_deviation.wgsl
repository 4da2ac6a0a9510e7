// The factor by which a norm scales its row.
fn inverse_deviation(variance: f32, eps: f32) -> f32 {
    return exact_div(1.0, exact_sqrt(exact_add(variance, eps)));
}
