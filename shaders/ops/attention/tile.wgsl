// The tiles of ggml_compute_forward_flash_attn_ext_tiled. The CPU deals out the rows (queries, then heads, then
// streams) in shares whose size depends on its threads, and cuts each share into tiles of up to 64 queries of one head.
// It skips 64 keys only if the whole tile masks them. Otherwise masked keys still count, with weight zero, which shows
// where K or V is not finite.
{{ use("arith/vexp") }}
{{ use("arith/wide") }}
{{ use("ops/attention/state") }}

const TILE = 64u;
const VECTOR = {{ vector }}u;

// How many queries of a row's share, within its head, come before it, and how many from it on.
fn split_of_share(row: vec3u) -> vec2u {
    let ne = params.out.ne;
    let before = (params.first_row + (row.z * ne.y + row.y) * ne.z + row.x) % params.share;
    return vec2u(min(before, row.x), min(params.share - before, ne.z - row.x));
}

// The first query of a row's tile, and the one after its last.
fn tile_around(row: vec3u) -> vec2u {
    let split = split_of_share(row);
    let first = row.x - split.x % TILE;
    return vec2u(first, min(first + TILE, row.x + split.y));
}

// The total takes a tile's weights as a sum of doubles, one for each vector.
fn add_to_total(total: f32, tile_sum: Wide) -> f32 {
    return narrow(wide_add(widen(total), tile_sum));
}
