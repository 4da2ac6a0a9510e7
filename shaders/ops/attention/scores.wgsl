// What becomes of a dot product of a query and a key: the scale, the soft cap, and the mask with ALiBi's slope.
// A row is (query, head, stream). Keys count from the first that this dispatch is given.

const NO_SCORE = 0xff800000u;  // minus infinity

fn is_no_score(x: f32) -> bool {
    return bitcast<u32>(x) == NO_SCORE;
}

// The inverse of `rank`. The sign of a zero score or peak never shows.
fn from_rank(place: i32) -> f32 {
    return bitcast<f32>(u32(abs(place)) | (u32(place) & SIGN));
}

{% if capped %}
{{ use("libm/tanhf") }}
{% endif %}

fn score_of(dot: f32, bias: f32) -> f32 {
    let scaled = exact_mul(dot, params.scale);
    return exact_add({{ "exact_mul(params.softcap, libm_tanhf(scaled))" if capped else "scaled" }}, bias);
}

// A row of the mask: the byte at which it starts, and its head's slope.
struct MaskRow {
    start: u32,
    slope: f32,
}

{% if "mask" in types %}
{{ use("view/load", view="mask") }}
{% if alibi %}
{{ use("ops/alibi") }}
{% endif %}

fn mask_row(row: vec3u) -> MaskRow {
    let start = address(params.mask, vec4u(0u, row.x, row.yz % params.mask.ne.zw));
    return MaskRow(start, {{ "alibi_slope(params.first_head + row.y)" if alibi else "1.0" }});
}

fn mask_row_after(row: MaskRow, queries: u32) -> MaskRow {
    return MaskRow(row.start + queries * params.mask.nb.y, row.slope);
}

fn bias_of(row: MaskRow, key: u32) -> f32 {
    let entry = mask_load(row.start + 2u * key);
    return {{ "exact_mul(row.slope, entry)" if alibi else "entry" }};
}
{% else %}
fn mask_row(row: vec3u) -> MaskRow { return MaskRow(); }
fn mask_row_after(row: MaskRow, queries: u32) -> MaskRow { return row; }
fn bias_of(row: MaskRow, key: u32) -> f32 { return from_bits(0u); }
{% endif %}

// The row of K and V that kv_rows lists for a key. A negative one is padding.
{% if "kv_rows" in types %}
{{ binding("kv_rows", "i32") }}
fn listed_row(row: vec3u, key: u32) -> i32 {
    return kv_rows[address(params.kv_rows, vec4u(key, 0u, 0u, row.z)) / 4u];
}
{% else %}
fn listed_row(row: vec3u, key: u32) -> i32 { return i32(key); }
{% endif %}

// Going row by row, a key whose bias is minus infinity is passed over, and so is padding.
fn row_bias(row: vec3u, masks: MaskRow, key: u32) -> f32 {
    return select(bias_of(masks, key), from_bits(NO_SCORE), listed_row(row, key) < 0);
}

// The byte at which a row's head of K or V starts. Several heads, and with kv_rows all streams, may share one.
fn cache_head(cache: View, row: vec3u) -> u32 {
    return address(cache, vec4u(0u, 0u, row.y / (params.out.ne.y / cache.ne.z), min(row.z, cache.ne.w - 1u)));
}

// The bytes from there to a key. A cache that is `indirect` has not been gathered in kv_rows' order.
{% for name in ("k", "v") if name in types %}
fn {{ name }}_step(row: vec3u, key: u32) -> u32 {
{% if name in indirect %}
    return min(u32(max(listed_row(row, key), 0)), params.{{ name }}.ne.y - 1u) * params.{{ name }}.nb.y;
{% else %}
    return key * params.{{ name }}.nb.y;
{% endif %}
}
{% endfor %}
