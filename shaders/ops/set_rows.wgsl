// ggml_compute_forward_set_rows. `out` is the rows from `first` on of the table.
{{ use("ops/copy_unit") }}
{{ use("ops/row_number") }}

fn kernel(group: u32, thread: u32) {
    let index = unit_index(group, thread, params.a.ne);
    if (index.w < params.a.ne.w) {
        let row = row_number(index) - params.first;
        if (row < params.out.ne.y) {
            put_unit(vec4u(index.x, row, index.zw), unit_of(index));
        }
    }
}
