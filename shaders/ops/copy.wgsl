// ggml_compute_forward_dup, between views of one shape.
{{ use("ops/copy_unit") }}

fn run(group: u32, thread: u32) {
    let index = unit_index(group, thread, params.out.ne);
    if (index.w < params.out.ne.w) {
        put_unit(index, unit_of(index));
    }
}
