// Where a quantizer's values come from: the view `b`, or an op on it that was fused in as a prologue.
// Every thread of the workgroup calls `activations`, with the index of the first of its `each` values.
{% macro load(name, at) -%}
{% if each == 4 %}{{ name }}[{{ at }} / 16u]
{%- else %}vec4f({{ name }}[{{ at }} / 16u][{{ at }} / 4u % 4u], vec3f()){% endif %}
{%- endmacro %}

{% if not prologue %}
{{ use("view/load", view="b") }}

fn activations(thread: u32, index: vec4u) -> vec4f {
    let at = address(params.b, index);
    var x = vec4f();
    {% for i in range(each) %}
    x[{{ i }}] = b_load(at + {{ 4 * i }}u);
    {% endfor %}
    return x;
}
{% elif prologue == "norm" %}
{{ binding("b", "vec4f") }}
{{ binding("gain", "vec4f") }}
{{ use("ops/rms_scale", load="rms_element", load4="rms_quad", batch=2 if each == 1 else 1) }}

fn rms_quad(row: u32, i: u32) -> vec4f {
    return b[row / 16u + i];
}

fn rms_element(row: u32, i: u32) -> f32 {
    return b[row / 16u + i / 4u][i % 4u];
}

// RMS_NORM, then MUL.
fn activations(thread: u32, index: vec4u) -> vec4f {
    var x = {{ load("b", "address(params.b, index)") }};
    let gains = {{ load("gain", "(params.gain.start + 4u * index.x)") }};
    let scale = rms_scale(thread, address(params.b, vec4u(0u, index.yzw)), params.b.ne.x, params.eps);
    {% for i in range(each) %}
    x[{{ i }}] = exact_mul(exact_mul(x[{{ i }}], scale), gains[{{ i }}]);
    {% endfor %}
    return x;
}
{% else %}
{{ binding("b", "vec4f") }}
{{ binding("up", "vec4f") }}
{{ use(formula.file) }}

// A gated op.
fn activations(thread: u32, index: vec4u) -> vec4f {
    var x = {{ load("b", "address(params.b, index)") }};
    var ups = {{ load("up", "address(params.up, index)") }};
    for (var i = 0u; i < PER_THREAD; i++) {
        x[i] = {{ formula.call("x[i]", "ups[i]", in_tail="false") }};
    }
    return x;
}
{% endif %}
