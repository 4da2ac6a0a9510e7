// ggml_compute_forward_argsort and _top_k, one workgroup to a row. A short row is sorted here, and a long one has been.
// That is the result unless ties or NaNs leave the order open. Then one thread sorts anew, as the CPU does.
{{ use("ops/sort/items") }}
{{ binding("out") }}

{% if "sorted" in types %}
{{ binding("sorted", "vec2u") }}
var<private> row_start: u32;
fn item(i: u32) -> vec2u { return sorted[row_start + i]; }
fn put(i: u32, value: vec2u) { sorted[row_start + i] = value; }
fn items_barrier() { storageBarrier(); }
{% else %}
var<workgroup> sorted: array<vec2u, THREADS>;
fn item(i: u32) -> vec2u { return sorted[i]; }
fn put(i: u32, value: vec2u) { sorted[i] = value; }
fn items_barrier() { workgroupBarrier(); }
{% endif %}

{{ use("ops/sort/in_order") }}
{{ use("reduce/across_threads", name="any_thread", type="u32", combine="max") }}

fn run(group: u32, thread: u32) {
    let index = row_index(group);
    let row = address(params.a, index);
    let length = params.a.ne.x;
    let wanted = params.out.ne.x;
{% if "sorted" in types %}
    row_start = group * length;
{% else %}
    let own = item_of(row, min(thread, length - 1u));
    let place = place_in_group(thread, own, length);
    if (thread < length) {
        put(place, own);
    }
    items_barrier();
{% endif %}

    var open = item(0u).y == NAN_KEY;
    for (var i = thread; i < min(wanted, length - 1u); i += THREADS) {
        open |= item(i).y == item(i + 1u).y;
    }
    if (any_thread(thread, u32(open)) != 0u) {
        items_barrier();
        for (var i = thread; i < length; i += THREADS) {
            put(i, item_of(row, i));
        }
        items_barrier();
{% if top_k %}
        if (thread == 0u) {
            partial_sort(0u, wanted, length);
        }
{% else %}
        introsort(thread, length);
{% endif %}
        items_barrier();
    }

    for (var i = thread; i < wanted; i += THREADS) {
        // top_k exchanges its first two, to show that it promises no order.
        let exchanged = {{ top_k }} && i < 2u && wanted > 1u;
        out[address(params.out, vec4u(i, index.yzw)) / 4u] = item(i ^ u32(exchanged)).x;
    }
}
