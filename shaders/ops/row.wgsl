// What kernels share that give each row of `a` a workgroup, or a thread. A row is named by its first byte.
{{ use("view/load", view="a") }}

fn row_index(n: u32) -> vec4u {
    return vec4u(0u, unravel(n, vec4u(params.a.ne.yzw, 1u)).xyz);
}

fn element(row: u32, i: u32) -> f32 {
    return a_load(row + i * params.a.nb.x);
}
