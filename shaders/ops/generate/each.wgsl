// What kernels share that make each element of `out` from its index, through their bits_at(index) -> u32.
// `params.first0` and `first1` give the index in the whole result at which this piece starts.
{{ use("view/store_quad") if unit == 4 else use("view/store_bits") }}

fn run(group: u32, thread: u32) {
    let ne = params.out.ne;
    let index = unravel(group * THREADS + thread, vec4u(ne.x / {{ unit }}u, ne.yzw)) * vec4u({{ unit }}u, 1u, 1u, 1u);
    if (index.w < ne.w) {
{% if unit == 4 %}
        let next = vec4u(1u, 0u, 0u, 0u);
        let bits = vec4u(bits_at(index), bits_at(index + next), bits_at(index + 2u * next), bits_at(index + 3u * next));
        out_store_quad(address(params.out, index), bits);
{% else %}
        out_store_bits(address(params.out, index), bits_at(index));
{% endif %}
    }
}
