// The last step to the factor of each norm.
fn inverse_deviation(variance: f32, eps: f32) -> f32 {
    return exact_div(1.0, exact_sqrt(exact_add(variance, eps)));
}
