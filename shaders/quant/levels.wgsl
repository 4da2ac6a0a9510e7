// Types whose nibbles choose among 16 signed levels.
// A tree of bitwise choices serves four at once, and reads no memory.
{% macro choose(levels) %}
{% set half = levels | length // 2 %}
{% if half %}
blend({{ choose(levels[:half]) }}, {{ choose(levels[half:]) }}, masks[{{ half.bit_length() - 1 }}])
{%- else %}
{{ "0x%08xu" % (levels[0] % 256 * 0x01010101) }}
{%- endif %}
{% endmacro %}

fn blend(where_clear: u32, where_set: u32, mask: u32) -> u32 {
    return (where_clear & ~mask) | (where_set & mask);
}

fn levels_of(nibbles: u32) -> u32 {
    let masks = ((vec4u(nibbles) >> vec4u(0u, 1u, 2u, 3u)) & vec4u(0x01010101u)) * 255u;
    return {{ choose(kind.table.levels) }};
}
