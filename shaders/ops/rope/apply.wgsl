// ggml_compute_forward_rope_flt: a pair becomes (fma(x0, cos, -(x1 * sin)), fma(x0, sin, x1 * cos)).
// A thread takes two elements of a row, so the result may replace the operand.
{{ use("view/load", view="a") }}
{{ use("view/store") }}
{{ use("ops/rope/turn") }}

fn kernel(group: u32, thread: u32) {
    let index = unravel(group * THREADS + thread, vec4u(params.a.ne.x / 2u, params.a.ne.yzw));
    if (index.w < params.a.ne.w) {
        let elements = slot_elements(index.x);
        let source = address(params.a, vec4u(0u, index.yzw)) + elements * params.a.nb.x;
        let result = address(params.out, vec4u(0u, index.yzw)) + elements * params.out.nb.x;
        let y = rotated(vec2f(a_load(source.x), a_load(source.y)), index.x, index.z);
        out_store(result.x, y.x);
        out_store(result.y, y.y);
    }
}
