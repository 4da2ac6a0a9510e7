// ggml_compute_forward_rope_flt and ggml_compute_forward_set_rows, fused: it rotates the queries, if there are any, as
// apply.wgsl does; rotates the keys into their f16 cache; and stores the values in theirs.
// A thread takes two elements of one of them.
{{ use("ops/rope/turn") }}
{% for name in "qkv" if name in types %}
{{ use("view/load", view=name) }}
{% endfor %}

{% for cache in ("key", "value") %}
{{ binding(cache ~ "_rows", "vec2u") }}
{{ binding("out_%ss" % cache, "atomic<u32>") }}

// A row number that is out of range is skipped, as in set_rows.
fn store_{{ cache }}(row: vec2u, element: u32, x: f32) {
    if (row.y == 0u && row.x < params.out_{{ cache }}s.ne.y) {
        let at = address(params.out_{{ cache }}s, vec4u(element, row.x, 0u, 0u));
        atomicAnd(&out_{{ cache }}s[at / 4u], 0xffff0000u >> ((at & 2u) * 8u));
        atomicOr(&out_{{ cache }}s[at / 4u], to_half(x) << ((at & 2u) * 8u));
    }
}
{% endfor %}
{{ binding("out", "f32") if "q" in types else "" }}

fn kernel(group: u32, thread: u32) {
    let ne = params.k.ne;
    let heads = ne.y{{ " + params.q.ne.y" if "q" in types else "" }};
    let rotating = ne.x / 2u * heads;
    let place = unravel(group * THREADS + thread, vec4u(rotating + params.v.ne.x / 2u, ne.z, 1u, 1u));
    let token = place.y;
    if (place.w > 0u) {
        return;
    }
    // Loaded first, so that they arrive together with the elements.
    {% for cache in ("key", "value") %}
    let {{ cache }}_row = {{ cache }}_rows[address(params.{{ cache }}_rows, vec4u(token, 0u, 0u, 0u)) / 8u];
    {% endfor %}
    if (place.x >= rotating) {
        let element = 2u * (place.x - rotating);
        let at = address(params.v, vec4u(element, token, 0u, 0u));
        let x = vec2f(v_load(at), v_load(at + 4u));
        store_value(value_row, element, x.x);
        store_value(value_row, element + 1u, x.y);
        return;
    }
    let head = place.x / (ne.x / 2u);
    let slot = place.x - head * (ne.x / 2u);
    let elements = slot_elements(slot);
    var x: vec2f;
    if (head < ne.y) {
        let at = address(params.k, vec4u(0u, head, token, 0u)) + elements * 4u;
        x = vec2f(k_load(at.x), k_load(at.y));
{% if "q" in types %}
    } else {
        let at = address(params.q, vec4u(0u, head - ne.y, token, 0u)) + elements * 4u;
        x = vec2f(q_load(at.x), q_load(at.y));
{% endif %}
    }
    let y = rotated(x, slot, token);
    if (head < ne.y) {
        store_key(key_row, head * ne.x + elements.x, y.x);
        store_key(key_row, head * ne.x + elements.y, y.y);
{% if "q" in types %}
    } else {
        let at = address(params.out, vec4u(0u, head - ne.y, token, 0u)) / 4u + elements;
        out[at.x] = y.x;
        out[at.y] = y.y;
{% endif %}
    }
}
