// For ggml_compute_forward_flash_attn_ext with kv_rows: copies the listed rows of a cache as plain integers.
// `a` is the cache from row `first` on, and may be only part of it. Padding reads row 0, as on the CPU's tiled path.
{{ binding("a") }}
{{ binding("kv_rows", "i32") }}
{{ use("view/store_bits") }}

fn kernel(group: u32, thread: u32) {
    let index = unravel(group * THREADS + thread, params.out.ne);
    if (index.w >= params.out.ne.w) {
        return;
    }
    let listed = kv_rows[address(params.kv_rows, vec4u(index.y, 0u, 0u, index.w)) / 4u];
    let row = min(u32(max(listed, 0)), params.last) - params.first;
    if (row < params.a.ne.y) {
        let at = address(params.a, vec4u(index.x, row, index.z, index.w * params.a.ne.w / params.out.ne.w));
        out_store_bits(address(params.out, index), a[at / 4u] >> (at % 4u * 8u));
    }
}
