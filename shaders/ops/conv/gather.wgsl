// Reading patches in a tuned kernel: `taps` has the tap of each step, in the order of float_pack's panels.
{{ use("ops/matmul/float_operands") }}
{{ binding("taps", "vec4u") }}

fn guarded_element(place: vec4u) -> f32 {
    return b_guarded(b_converted(element_at(place)));
}
