// ggml_compute_forward_dup, between views of one shape. A change of type goes through f32.
{{ use("ops/copy_unit") }}

fn kernel(group: u32, thread: u32) {
    let index = unit_index(group, thread, params.out.ne);
    if (index.w < params.out.ne.w) {
        put_unit(index, unit_of(index));
    }
}
