// ROPE of the queries, if there are any; ROPE of the keys into their cache; and SET_ROWS of the values into theirs.
// A thread takes two elements of one of them.
{{ use("ops/rope/turn") }}
{% for name in "qkv" if name in types %}
{{ use("view/load", view=name) }}
{% endfor %}

{% for kind in ("key", "value") %}
{{ binding(kind ~ "_rows", "vec2u") }}
{{ binding("out_%ss" % kind, "atomic<u32>") }}

// A row number that is out of range is skipped, as in set_rows.
fn store_{{ kind }}(row: vec2u, element: u32, x: f32) {
    if (row.y == 0u && row.x < params.out_{{ kind }}s.ne.y) {
        let at = address(params.out_{{ kind }}s, vec4u(element, row.x, 0u, 0u));
        atomicAnd(&out_{{ kind }}s[at / 4u], 0xffff0000u >> ((at & 2u) * 8u));
        atomicOr(&out_{{ kind }}s[at / 4u], to_half(x) << ((at & 2u) * 8u));
    }
}
{% endfor %}
{{ binding("out", "f32") if "q" in types else "" }}

fn run(group: u32, thread: u32) {
    let ne = params.k.ne;
    let heads = ne.y{{ " + params.q.ne.y" if "q" in types else "" }};
    let turning = ne.x / 2u * heads;
    let place = unravel(group * THREADS + thread, vec4u(turning + params.v.ne.x / 2u, ne.z, 1u, 1u));
    let token = place.y;
    if (place.w > 0u) {
        return;
    }
    // Loaded first, so that they arrive together with the elements.
    {% for kind in ("key", "value") %}
    let {{ kind }}_row = {{ kind }}_rows[address(params.{{ kind }}_rows, vec4u(token, 0u, 0u, 0u)) / 8u];
    {% endfor %}
    if (place.x >= turning) {
        let element = 2u * (place.x - turning);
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
    let y = turned(x, slot, token);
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
