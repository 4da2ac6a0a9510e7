// copy_unit's Unit for an `out` that is not quantized: the bits of one element, or of four.
alias Unit = vec4u;

{% if types.a == types.out %}
fn element_bits(row: u32, element: u32) -> u32 { return a_load_bits(row + element * params.a.nb.x); }
{% else %}
{{ use("view/convert", view="out") }}
fn element_bits(row: u32, element: u32) -> u32 { return out_encode(element_value(row, element)); }
{% endif %}

{% if unit == 4 %}
{{ use("view/store_quad") }}
fn read_unit(row: u32, first: u32) -> Unit {
    return Unit(
        element_bits(row, first), element_bits(row, first + 1u),
        element_bits(row, first + 2u), element_bits(row, first + 3u),
    );
}
fn write_unit(at: u32, bits: Unit) { out_store_quad(at, bits); }
{% else %}
{{ use("view/store_bits") }}
fn read_unit(row: u32, first: u32) -> Unit { return Unit(element_bits(row, first)); }
fn write_unit(at: u32, bits: Unit) { out_store_bits(at, bits.x); }
{% endif %}
