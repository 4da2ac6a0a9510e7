// Binds `out`, and writes the low bits of a word to the element at a byte address.
{% if types.out.size == 4 %}
{{ binding("out") }}

fn out_store_bits(at: u32, bits: u32) {
    out[at / 4u] = bits;
}
{% else %}
{{ binding("out", "atomic<u32>") }}
const OUT_MASK = {{ 256 ** types.out.size - 1 }}u;

// The element shares its word with other threads' elements.
fn out_store_bits(at: u32, bits: u32) {
    let shift = (at & 3u) * 8u;
    let mask = OUT_MASK << shift;
    atomicAnd(&out[at / 4u], ~mask);
    atomicOr(&out[at / 4u], (bits << shift) & mask);
}
{% endif %}
