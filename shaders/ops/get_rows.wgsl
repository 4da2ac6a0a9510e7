// ggml_compute_forward_get_rows. `a` is the rows from `first` on of a table that has `rows` in all.
{{ use("ops/copy_unit") }}
{{ use("ops/row_number") }}

fn kernel(group: u32, thread: u32) {
    let index = unit_index(group, thread, params.out.ne);
    if (index.w < params.out.ne.w) {
        let row = row_number(index);
        if (row - params.first < params.a.ne.y) {
            put_unit(index, unit_of(vec4u(index.x, row - params.first, index.zw)));
        } else if (row >= params.rows) {
            put_unit(index, Unit(0xffffffffu));  // NaN, or -1
        }
    }
}
