// The bias that attention adds to a score: the mask's f16 entry, times the head's slope if there is ALiBi.
{{ use("view/load", view="mask") }}
{{ use("ops/alibi") }}

{% if alibi %}
fn sloped(slope: f32, entry: f32) -> f32 { return exact_mul(slope, entry); }
{% else %}
fn sloped(slope: f32, entry: f32) -> f32 { return entry; }
{% endif %}

fn mask_row(row: vec3u) -> MaskRow {
    let start = address(params.mask, vec4u(0u, row.x, row.yz % params.mask.ne.zw));
    return MaskRow(start, alibi_slope(row.y));
}

fn mask_row_after(row: MaskRow, queries: u32) -> MaskRow {
    return MaskRow(row.start + queries * params.mask.nb.y, row.slope);
}

fn bias_of(row: MaskRow, key: u32) -> f32 {
    return sloped(row.slope, mask_load(row.start + 2u * key));
}
