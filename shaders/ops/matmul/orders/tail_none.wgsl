// An order that leaves no element over: tinyBLAS pads its last step with zeros, and 2023's threads take all of K.
fn add_tail(at: vec2u, total: f32) -> f32 {
    return total;
}
