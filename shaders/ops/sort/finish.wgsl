// ggml_compute_forward_argsort and _top_k, one workgroup to a row. A short row is sorted here in parallel, and a long
// one comes sorted. That is the result unless ties or NaNs leave the order open. Then one thread sorts anew, with the
// moves of the CPU's std::sort.
{{ use("ops/sort/items") }}
{{ use("ops/sort/in_order") }}
{{ use("reduce/across_threads", name="any_thread", type="u32", combine="max") }}
{{ binding("out") }}
const IS_TOP_K = {{ top_k }};

{% if "sorted" in types %}
{{ binding("sorted", "vec2u") }}
var<private> row_start: u32;
fn item(i: u32) -> vec2u { return sorted[row_start + i]; }
fn put(i: u32, value: vec2u) { sorted[row_start + i] = value; }
fn items_barrier() { storageBarrier(); }
fn sort_items(group: u32, thread: u32, row: u32, length: u32) { row_start = group * length; }
{% else %}
var<workgroup> sorted: array<vec2u, THREADS>;
fn item(i: u32) -> vec2u { return sorted[i]; }
fn put(i: u32, value: vec2u) { sorted[i] = value; }
fn items_barrier() { workgroupBarrier(); }

fn sort_items(group: u32, thread: u32, row: u32, length: u32) {
    let own = item_of(row, min(thread, length - 1u));
    let place = place_in_group(thread, own, length);
    if (thread < length) {
        put(place, own);
    }
    items_barrier();
}
{% endif %}

fn kernel(group: u32, thread: u32) {
    let index = row_index(group);
    let row = address(params.a, index);
    let length = params.a.ne.x;
    let wanted = params.out.ne.x;
    sort_items(group, thread, row, length);

    var ambiguous = item(0u).y == NAN_KEY;
    for (var i = thread; i < min(wanted, length - 1u); i += THREADS) {
        ambiguous |= item(i).y == item(i + 1u).y;
    }
    if (any_thread(thread, u32(ambiguous)) != 0u) {
        items_barrier();
        for (var i = thread; i < length; i += THREADS) {
            put(i, item_of(row, i));
        }
        items_barrier();
        if (!IS_TOP_K) {
            introsort(thread, length);
        } else if (thread == 0u) {
            partial_sort(0u, wanted, length);
        }
        items_barrier();
    }

    for (var i = thread; i < wanted; i += THREADS) {
        // top_k exchanges its first two, to show that it promises no order.
        let exchanged = IS_TOP_K && i < 2u && wanted > 1u;
        out[address(params.out, vec4u(i, index.yzw)) / 4u] = item(i ^ u32(exchanged)).x;
    }
}
