// The kernel of an op that computes each element of `out` from its index. The op supplies bits_at(index) -> u32.
// `params.first0` and `first1` give the index in the whole result at which this piece starts.
const UNIT = {{ unit }}u;  // elements to a thread

{% if unit == 4 %}
{{ use("view/store_quad") }}
fn store_unit(index: vec4u) {
    let next = vec4u(1u, 0u, 0u, 0u);
    let bits = vec4u(bits_at(index), bits_at(index + next), bits_at(index + 2u * next), bits_at(index + 3u * next));
    out_store_quad(address(params.out, index), bits);
}
{% else %}
{{ use("view/store_bits") }}
fn store_unit(index: vec4u) {
    out_store_bits(address(params.out, index), bits_at(index));
}
{% endif %}

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    let index = unravel(group * THREADS + thread, vec4u(ne.x / UNIT, ne.yzw)) * vec4u(UNIT, 1u, 1u, 1u);
    if (index.w < ne.w) {
        store_unit(index);
    }
}
