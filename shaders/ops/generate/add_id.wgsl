// ggml_compute_forward_add_id: each row of `a` plus the row of `b` that is numbered for it, if there is one.
{{ use("ops/generate/per_element") }}
{{ use("ops/row_number") }}
{{ use("view/load", view="a") }}
{{ use("view/load", view="b") }}

fn bits_at(index: vec4u) -> u32 {
    let row = row_number(index);
    var sum = a_load(address(params.a, index));
    if (row < params.b.ne.y) {
        sum = exact_add(sum, b_load(address(params.b, vec4u(index.x, row, 0u, 0u))));
    }
    return bitcast<u32>(sum);
}
