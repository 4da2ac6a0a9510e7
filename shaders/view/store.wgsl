// Binds `out`, and writes an f32 to the element at a byte address.
{{ use("view/store_bits") }}
{{ use("view/convert", view="out") }}

fn out_store(at: u32, value: f32) {
    out_store_bits(at, out_encode(value));
}
