// Where a quantizer's values come from: the view `b`, or a fused op on it. `index` is that of the first of four.
// Every thread of the workgroup calls `activations`.
{% from "access.wgsl" import float_input with context %}
{{ float_input("b") }}

fn four_of_b(index: vec4u) -> vec4f {
    let at = address(params.b, index);
    return vec4f(b_load(at), b_load(at + 4u), b_load(at + 8u), b_load(at + 12u));
}

{% if feed is not defined %}
fn activations(thread: u32, index: vec4u) -> vec4f {
    return four_of_b(index);
}
{% elif feed == "norm" %}
{{ float_input("gain") }}
{% include "ops/rms_scale.wgsl" %}

fn rms_element(row: u32, i: u32) -> f32 {
    return b_load(row + 4u * i);
}

// RMS_NORM, then MUL.
fn activations(thread: u32, index: vec4u) -> vec4f {
    var x = four_of_b(index);
    let at = params.gain.start + 4u * index.x;
    var gains = vec4f(gain_load(at), gain_load(at + 4u), gain_load(at + 8u), gain_load(at + 12u));
    let scale = rms_scale(thread, address(params.b, vec4u(0u, index.yzw)), params.b.ne.x, params.eps);
    for (var i = 0u; i < 4u; i++) {
        x[i] = exact_mul(exact_mul(x[i], scale), gains[i]);
    }
    return x;
}
{% else %}
{{ float_input("up") }}
{{ use(formula.file) }}

// A gated op.
fn activations(thread: u32, index: vec4u) -> vec4f {
    var x = four_of_b(index);
    let at = address(params.up, index);
    var ups = vec4f(up_load(at), up_load(at + 4u), up_load(at + 8u), up_load(at + 12u));
    for (var i = 0u; i < 4u; i++) {
        x[i] = {{ formula.call("x[i]", "ups[i]", in_tail="false") }};
    }
    return x;
}
{% endif %}
