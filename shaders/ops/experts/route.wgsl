// ggml_compute_forward_mul_mat_id's grouping of rows by expert, here into tiles of `params.width` places.
// A row is named by its number in `ids`. Only experts that get from `least` to `most` rows take part. One workgroup
// does it all, and the order in which its threads claim places changes no result.
// All ids out of range count as one more expert.
{{ binding("ids") }}
{{ binding("tile_experts") }}
{{ binding("places") }}
{{ use("ops/experts/vacant") }}

// First each expert's number of rows, and then its next free place.
var<workgroup> counters: array<atomic<u32>, {{ counters }}>;
var<workgroup> tiles_taken: atomic<u32>;

fn expert_of(row: u32) -> u32 {
    return min(ids[address(params.ids, unravel(row, params.ids.ne)) / 4u], params.experts);
}

fn kernel(group: u32, thread: u32) {
    let rows = params.ids.ne.x * params.ids.ne.y;
    for (var expert = thread; expert <= params.experts; expert += THREADS) {
        atomicStore(&counters[expert], 0u);
    }
    atomicStore(&tiles_taken, 0u);
    for (var place = thread; place < params.places.ne.x; place += THREADS) {
        places[place] = VACANT;
    }
    workgroupBarrier();
    for (var row = thread; row < rows; row += THREADS) {
        atomicAdd(&counters[expert_of(row)], 1u);
    }
    workgroupBarrier();
    for (var expert = thread; expert <= params.experts; expert += THREADS) {
        let count = atomicLoad(&counters[expert]);
        let tiles = select(0u, ceil_div(count, params.width), count >= params.least && count <= params.most);
        let first = atomicAdd(&tiles_taken, tiles);
        for (var tile = first; tile < first + tiles; tile++) {
            tile_experts[tile] = expert;
        }
        atomicStore(&counters[expert], select(VACANT, first * params.width, tiles > 0u));
    }
    storageBarrier();
    workgroupBarrier();
    for (var tile = atomicLoad(&tiles_taken) + thread; tile < params.tile_experts.ne.z; tile += THREADS) {
        tile_experts[tile] = VACANT;
    }
    for (var row = thread; row < rows; row += THREADS) {
        let place = atomicAdd(&counters[expert_of(row)], 1u);
        if (place < VACANT) {
            places[place] = row;
        }
    }
}
