// ggml_compute_forward_dsv4_hc_comb: a softmax of each row of a 4 x 4 matrix, and then Sinkhorn's iteration, which
// divides columns and rows in half_step by their sums. A thread takes an element.
{{ use("libm/expf") }}
{% for name in ("mixes", "scale", "base") %}
{{ use("view/load", view=name) }}
{% endfor %}
{{ use("view/store") }}

var<workgroup> elements: array<f32, THREADS>;

// The thread's row or column, once each thread has given its element.
fn line_of(value: f32, thread: u32, is_row: bool) -> vec4f {
    workgroupBarrier();
    elements[thread] = value;
    workgroupBarrier();
    let stride = select(4u, 1u, is_row);
    let first = thread & ~(3u * stride);
    let at = first + vec4u(0u, 1u, 2u, 3u) * stride;
    return vec4f(elements[at.x], elements[at.y], elements[at.z], elements[at.w]);
}

fn inverse_sum(start: f32, line: vec4f) -> f32 {
    return exact_div(1.0, exact_add(exact_add(exact_add(exact_add(start, line.x), line.y), line.z), line.w));
}

fn kernel(group: u32, thread: u32) {
    let token = (group * THREADS + thread) / 16u;
    let mix = 8u + thread % 16u;  // the first eight are for the other two ops
    let mixed = mixes_load(address(params.mixes, vec4u(mix, 0u, min(token, params.out.ne.z - 1u), 0u)));
    let factor = scale_load(address(params.scale, vec4u(2u, 0u, 0u, 0u)));
    let logit = exact_fma(mixed, factor, base_load(address(params.base, vec4u(mix, 0u, 0u, 0u))));
    let row = line_of(logit, thread, true);
    let power = libm_expf(exact_sub(logit, x86_max(x86_max(x86_max(row.x, row.y), row.z), row.w)));
    var value = exact_fma(power, inverse_sum(0.0, line_of(power, thread, true)), params.eps);
    for (var half_step = 1u; half_step < 2u * params.iterations; half_step++) {
        value = exact_mul(value, inverse_sum(params.eps, line_of(value, thread, half_step % 2u == 0u)));
    }
    if (token < params.out.ne.z) {
        out_store(address(params.out, vec4u(thread % 4u, thread / 4u % 4u, token, 0u)), value);
    }
}
