// What surrounds every kernel: its parameters, exact arithmetic, and the entry point that calls its `kernel`.
{{ use("arith/bits") }}
{{ use("arith/soft32") }}
{{ use("arith/float") }}
{{ use("arith/half") }}
{{ use(shader) }}

struct View {
    ne: vec4u,
    nb: vec4u,
    @size(16) start: u32,  // the byte offset of the first element in its binding
}

struct Params {
{% for name in types %}
    {{ name }}: View,
{% endfor %}
    zero: u32,  // a zero that the compiler cannot see
    groups: u32,
{% for name, type in scalars.items() %}
    {{ name }}: {{ type }},
{% endfor %}
}

{% if known %}
@group(0) @binding(0) var<uniform> given: Params;
var<private> params: Params;

// Compiles in the members that are `known`. Floats stay hidden from the compiler, as they are in a uniform.
fn fill_params(zero: u32) {
{% for name in (types | list) + ["zero", "groups"] + (scalars | list) %}
{% set words = known.get(name) %}
{% if not words %}
    params.{{ name }} = given.{{ name }};
{% elif name in types %}
    params.{{ name }} = View(vec4u({{ words[:4] | join(", ") }}), vec4u({{ words[4:8] | join(", ") }}), {{ words[8] }});
{% elif name == "zero" %}
    params.zero = zero;
{% else %}
    params.{{ name }} = {{ ("from_bits(%du)" if scalars.get(name) == "f32" else "%du") % words }};
{% endif %}
{% endfor %}
}
{% else %}
@group(0) @binding(0) var<uniform> params: Params;
{% endif %}

const THREADS = {{ threads }}u;

// The byte at which an element starts.
fn address(view: View, index: vec4u) -> u32 {
    return view.start + index.x * view.nb.x + index.y * view.nb.y + index.z * view.nb.z + index.w * view.nb.w;
}

// The index of the nth element of a shape, innermost axis first. Past the end, w is ne.w or more.
fn unravel(n: u32, ne: vec4u) -> vec4u {
    // Division is slow, and a token's small kernels would spend much of their time on it.
    if (n < ne.x) {
        return vec4u(n, 0u, 0u, 0u);
    }
    let row = n / ne.x;
    if (row < ne.y) {
        return vec4u(n % ne.x, row, 0u, 0u);
    }
    let plane = row / ne.y;
    return vec4u(n % ne.x, row % ne.y, plane % ne.z, plane / ne.z);
}

fn ceil_div(count: u32, size: u32) -> u32 {
    return (count + size - 1u) / size;
}

// A loop's count that the compiler cannot see, so that it does not unroll the loop.
// A short kernel takes longer to fetch an instruction than to run it.
fn no_unroll(count: u32) -> u32 {
    return count | params.zero;
}

{% set speculates = speculative and arithmetic.flushes and arithmetic.fma != "integer" %}
{% if speculates %}
var<workgroup> any_needs_retry: u32;
{% endif %}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
{% if known %}
    fill_params(grid.z - 1u);  // a zero that needs no load
{% endif %}
    let group = id.y * grid.x + id.x;
    if (group < params.groups) {
{% if speculates %}
        // The first attempt leaves out every slow path. If any thread needed one, the workgroup starts again.
        any_needs_retry = 0u;
        speculating = true;
        kernel(group, thread);
        speculating = false;
        workgroupBarrier();
        if (needs_retry) {
            any_needs_retry = 1u;
        }
        if (workgroupUniformLoad(&any_needs_retry) == 0u) {
            return;
        }
        storageBarrier();
{% endif %}
        kernel(group, thread);
    }
}
