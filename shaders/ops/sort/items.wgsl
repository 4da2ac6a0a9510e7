// What the sorting kernels share. An item is an element's (index, key), and items are sorted by rising key.
// As 64-bit integers no two are equal, so a parallel sort gives each a place of its own.
{{ use("ops/row") }}

const NAN_KEY = 0u;

fn item_of(row: u32, i: u32) -> vec2u {
    let x = element(row, i);
    let key = bitcast<u32>(select(rank(x), -rank(x), params.descending != 0u)) ^ SIGN;
    return vec2u(i, select(key, NAN_KEY, is_nan(x)));
}

var<workgroup> unsorted: array<vec2u, THREADS>;

// The place of a thread's item among those of the first `count` threads.
fn place_in_group(thread: u32, own: vec2u, count: u32) -> u32 {
    unsorted[thread] = own;
    workgroupBarrier();
    var place = 0u;
    for (var i = 0u; i < count; i++) {
        place += u32(less64(unsorted[i], own));
    }
    return place;
}
