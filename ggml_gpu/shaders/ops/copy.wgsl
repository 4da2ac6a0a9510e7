// ggml_compute_forward_dup_bytes: element n of one view becomes element n of the other.
{% from "access.wgsl" import bits_output with context %}
{{ binding("a") }}
{{ bits_output() }}

fn run(group: u32, thread: u32) {
    let index = unravel(group * THREADS + thread, params.out.ne);
    if (index.w < params.out.ne.w) {
        let at = address(params.a, index);
        out_store_bits(address(params.out, index), a[at / 4u] >> ((at & 3u) * 8u));
    }
}
