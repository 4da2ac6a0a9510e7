// Reading `a` as one long row. `params.contiguous` says whether every view is, which saves the divisions.
{{ use("view/load", view="a") }}

// Where element n of the whole tensor lies.
fn flat_address(view: View, n: u32) -> u32 {
    if (params.contiguous != 0u) {
        return view.start + n * 4u;
    }
    return address(view, unravel(n, view.ne));
}

fn element(first: u32, i: u32) -> f32 {
    return a_load(flat_address(params.a, first + i));
}
