// The moves of libstdc++'s std::sort and std::partial_sort, which decide where equal elements end up.
// One thread at a time makes them, through `item` and `put`.

// Ranges up to this long are left to the insertion pass.
const SHORT_RANGE = 16u;

// The comparison of floats, in which a NaN is neither before nor after anything.
fn before(a: vec2u, b: vec2u) -> bool {
    return a.y < b.y && a.y != NAN_KEY;
}

fn exchange(i: u32, j: u32) {
    let held = item(i);
    put(i, item(j));
    put(j, held);
}

// Puts `value` into the heap at `first`, whose node `top` is free. The gap sinks to a leaf by the later child, the
// right one on a tie, and then rises until the value fits.
fn fill_heap(first: u32, size: u32, top: u32, value: vec2u) {
    var gap = top;
    while (2u * gap + 1u < size) {
        var child = min(2u * gap + 2u, size - 1u);
        child -= u32(child == 2u * gap + 2u && before(item(first + child), item(first + child - 1u)));
        put(first + gap, item(first + child));
        gap = child;
    }
    while (gap > top) {
        let parent = (gap - 1u) / 2u;
        if (!before(item(first + parent), value)) {
            break;
        }
        put(first + gap, item(first + parent));
        gap = parent;
    }
    put(first + gap, value);
}

// Moves the heap's root to `at`, and takes in the item that was there.
fn replace_root(first: u32, size: u32, at: u32) {
    let value = item(at);
    put(at, item(first));
    fill_heap(first, size, 0u, value);
}

// The `wanted` first items become a heap, each later one that is before its root replaces that, and it is emptied.
fn partial_sort(first: u32, wanted: u32, stop: u32) {
    for (var node = wanted / 2u; node > 0u; node--) {
        fill_heap(first, wanted, node - 1u, item(first + node - 1u));
    }
    for (var i = first + wanted; i < stop; i++) {
        if (before(item(i), item(first))) {
            replace_root(first, wanted, i);
        }
    }
    for (var size = wanted - 1u; size > 0u; size--) {
        replace_root(first, size, first + size);
    }
}

fn median_place(a: u32, b: u32, c: u32) -> u32 {
    let a_c = before(item(a), item(c));
    let b_c = before(item(b), item(c));
    if (before(item(a), item(b))) {
        return select(select(a, c, a_c), b, b_c);
    }
    return select(select(b, c, b_c), a, a_c);
}

// Hoare's partition, around the median of the second, middle and last items, which goes first. Gives the cut.
fn split_range(first: u32, stop: u32) -> u32 {
    exchange(first, median_place(first + 1u, first + (stop - first) / 2u, stop - 1u));
    let pivot = item(first);
    var low = first + 1u;
    var high = stop - 1u;
    loop {
        if (low < stop && before(item(low), pivot)) {
            low++;
        } else if (before(pivot, item(high))) {
            high--;
        } else if (low < high) {
            exchange(low, high);
            low++;
            high--;
        } else {
            break;
        }
    }
    return low;
}

// Among the first items, one that is before the very first goes straight to the front. That shows only with NaNs.
fn insert_each(first: u32, stop: u32) {
    for (var i = first; i < stop; i++) {
        let value = item(i);
        let to_front = i < SHORT_RANGE && before(value, item(0u));
        var gap = i;
        while (gap > 0u && (to_front || before(value, item(gap - 1u)))) {
            put(gap, item(gap - 1u));
            gap--;
        }
        put(gap, value);
    }
}

// Ranges are split until they are short. One that is still long after 2 log2(length) splits is heap-sorted.
fn split_ranges(length: u32) {
    var waiting: array<vec3u, 64>;  // first, stop, and the splits left
    waiting[0] = vec3u(0u, length, 2u * firstLeadingBit(length));
    var count = 1u;
    while (count > 0u) {
        count--;
        let range = waiting[count];
        if (range.y - range.x <= SHORT_RANGE) {
            continue;
        }
        if (range.z == 0u) {
            partial_sort(range.x, range.y - range.x, range.y);
            continue;
        }
        let cut = split_range(range.x, range.y);
        waiting[count] = vec3u(range.x, cut, range.z - 1u);
        waiting[count + 1u] = vec3u(cut, range.y, range.z - 1u);
        count += 2u;
    }
}

// std::sort, which every thread calls. After a NaN as a pivot the insertions can be long, so the threads take turns:
// lavapipe leaves all loops after 65,535 iterations, which it counts for each eight threads together.
fn introsort(thread: u32, length: u32) {
    if (thread == 0u) {
        split_ranges(length);
    }
    for (var first = 0u; first < length; first += 32u) {
        items_barrier();
        if (thread == first / 4u % THREADS) {
            insert_each(first, min(first + 32u, length));
        }
    }
}
