// What the tuned float kernels share. A workgroup sums all the chains of its outputs into "out", for float_repair;
// or, if K is split, one chain into "temp", for float_finalize.
{{ use("ops/matmul/float_outputs") }}
{% if split %}
{{ binding("temp", "f32") }}
{% endif %}

// The workgroups that share an output, and the chains that each sums.
fn parts() -> u32 { return {{ "chains()" if split else "1u" }}; }
fn leaves() -> u32 { return {{ "1u" if split else "chains()" }}; }

fn store_part(index: vec4u, first_leaf: u32, sum: f32) {
    if (all(index.xy < params.out.ne.xy)) {
{% if split %}
        temp[chain_of(first_leaf) * params.temp.ne.x + output_number(index)] = sum;
{% else %}
        out[address(params.out, index) / 4u] = sum;
{% endif %}
    }
}

fn step4(x: vec4f, v: f32, sum: vec4f) -> vec4f {
    return vec4f(
        fast_step(x.x, v, sum.x), fast_step(x.y, v, sum.y), fast_step(x.z, v, sum.z), fast_step(x.w, v, sum.w),
    );
}

fn add4(a: vec4f, b: vec4f) -> vec4f {
    return vec4f(fast_add(a.x, b.x), fast_add(a.y, b.y), fast_add(a.z, b.z), fast_add(a.w, b.w));
}
