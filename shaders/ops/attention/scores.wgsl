// What becomes of a dot product of a query and a key: the scale, the soft cap, and the mask with ALiBi's slope.
// A row is (query, head, stream). Keys count from the first that this dispatch is given.
{{ use("ops/attention/mask" if "mask" in types else "ops/attention/no_mask") }}

{% if libm %}
{{ use("libm/" ~ libm ~ "/tanhf") }}
fn soft_capped(score: f32) -> f32 { return exact_mul(params.softcap, libm_tanhf(score)); }
{% else %}
fn soft_capped(score: f32) -> f32 { return score; }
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

// The bytes from cache_head to a key. A cache that is `indirect` has not been gathered in kv_rows' order.
{% for name in ("k", "v") if name in types %}
{% if name in indirect %}
fn {{ name }}_offset(row: vec3u, key: u32) -> u32 {
    return min(u32(max(listed_row(row, key), 0)), params.{{ name }}.ne.y - 1u) * params.{{ name }}.nb.y;
}
{% else %}
fn {{ name }}_offset(row: vec3u, key: u32) -> u32 { return key * params.{{ name }}.nb.y; }
{% endif %}
{% endfor %}

const NO_SCORE = 0xff800000u;  // minus infinity

fn is_no_score(x: f32) -> bool {
    return bitcast<u32>(x) == NO_SCORE;
}

// The inverse of `rank`. The sign of a zero score or maximum never shows.
fn from_rank(ranked: i32) -> f32 {
    return bitcast<f32>(u32(abs(ranked)) | (u32(ranked) & SIGN));
}

fn score_of(dot: f32, bias: f32) -> f32 {
    return exact_add(soft_capped(exact_mul(dot, params.scale)), bias);
}

// A row of the mask: the byte at which it starts, and its head's slope.
struct MaskRow {
    start: u32,
    slope: f32,
}

// The row-by-row path skips a key whose bias is minus infinity. Padding gets that bias.
fn row_bias(row: vec3u, masks: MaskRow, key: u32) -> f32 {
    return select(bias_of(masks, key), from_bits(NO_SCORE), listed_row(row, key) < 0);
}

// The byte at which a row's head of K or V starts. Several heads, and with kv_rows all streams, may share one.
fn cache_head(cache: View, row: vec3u) -> u32 {
    return address(cache, vec4u(0u, 0u, row.y / (params.out.ne.y / cache.ne.z), min(row.z, cache.ne.w - 1u)));
}
