// Binds `out`, and writes four elements at an address that is a multiple of their joint size. That needs no atomics.
{% if types.out.size == 4 %}
{{ binding("out", "vec4u") }}
fn out_store_quad(at: u32, bits: vec4u) { out[at / 16u] = bits; }
{% elif types.out.size == 2 %}
{{ binding("out", "vec2u") }}
fn out_store_quad(at: u32, bits: vec4u) { out[at / 8u] = (bits.xz & vec2u(0xffffu)) | (bits.yw << vec2u(16u)); }
{% else %}
{{ binding("out") }}
fn out_store_quad(at: u32, bits: vec4u) { out[at / 4u] = pack4xU8(bits); }
{% endif %}
