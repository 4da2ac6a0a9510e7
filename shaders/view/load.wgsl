// Binds `view`, and reads the element at a byte address as an f32.
{{ use("view/load_bits", view=view) }}
{{ use("view/convert", view=view) }}

fn {{ view }}_load(at: u32) -> f32 {
    return {{ view }}_decode({{ view }}_load_bits(at));
}
