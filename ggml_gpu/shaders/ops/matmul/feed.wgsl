// Where a quantizer's values come from: the view `b`, or a fused op on it. `index` is that of the first of four.
// Every thread of the workgroup calls `activations`.
{% from "access.wgsl" import float_input with context %}

{% if feed is not defined %}
{{ float_input("b") }}

fn activations(thread: u32, index: vec4u) -> vec4f {
    let at = address(params.b, index);
    return vec4f(b_load(at), b_load(at + 4u), b_load(at + 8u), b_load(at + 12u));
}
{% elif feed == "norm" %}
{{ binding("b", "vec4f") }}
{{ binding("gain", "vec4f") }}
{% set rms_loads = {"quads": "rms_quad", "batch": batch} %}
{% include "ops/rms_scale.wgsl" %}

fn rms_quad(row: u32, i: u32) -> vec4f {
    return b[row / 16u + i];
}

fn rms_element(row: u32, i: u32) -> f32 {
    return b[row / 16u + i / 4u][i % 4u];
}

// RMS_NORM, then MUL.
fn activations(thread: u32, index: vec4u) -> vec4f {
    let x = b[address(params.b, index) / 16u];
    let gains = gain[(params.gain.start + 4u * index.x) / 16u];
    let scale = rms_scale(thread, address(params.b, vec4u(0u, index.yzw)), params.b.ne.x, params.eps);
    return exact_mul4(exact_mul4(x, vec4f(scale)), gains);
}
{% else %}
{{ binding("b", "vec4f") }}
{{ binding("up", "vec4f") }}
{{ use(formula.file) }}

// A gated op.
fn activations(thread: u32, index: vec4u) -> vec4f {
    var x = b[address(params.b, index) / 16u];
    var ups = up[address(params.up, index) / 16u];
    for (var i = 0u; i < 4u; i++) {
        x[i] = {{ formula.call("x[i]", "ups[i]", in_tail="false") }};
    }
    return x;
}
{% endif %}
