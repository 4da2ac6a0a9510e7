// ggml_compute_forward_flash_attn_ext_tiled, for every input. A workgroup takes 64 outputs of one row.
// For each 64 keys: a score is one chain of fma; if the maximum rises, the sums are scaled by libm's expf;
// weights come from the vector exp; and the values are added key by key.
// With `repair` set, it redoes only what tiles_fast left as NaN.
{{ use("ops/attention/tile") }}
{{ use("view/load", view="q") }}
{{ use("view/load", view="k") }}
{{ use("view/load", view="v") }}

var<workgroup> votes: atomic<u32>;
var<workgroup> scores: array<f32, TILE>;
var<workgroup> weights: array<f32, TILE>;

fn any_thread(thread: u32, vote: bool) -> bool {
    if (thread == 0u) {
        atomicStore(&votes, 0u);
    }
    workgroupBarrier();
    if (vote) {
        atomicStore(&votes, 1u);
    }
    workgroupBarrier();
    let found = atomicLoad(&votes) != 0u;
    workgroupBarrier();
    return found;
}

fn is_unmasked_in_tile(row: vec3u, masks: MaskRow, key: u32) -> bool {
    let queries = tile_around(row);
    for (var query = queries.x; query < queries.y; query++) {
        if (!is_no_score(bias_of(mask_row_after(masks, query - row.x), key))) {
            return true;
        }
    }
    return false;
}

fn dot_of(row: vec3u, key: u32) -> f32 {
    let query = address(params.q, vec4u(0u, row));
    let cached = cache_head(params.k, row) + k_offset(row, key);
    var sum = from_bits(0u);
    for (var i = 0u; i < params.q.ne.x; i++) {
        sum = exact_fma(q_load(query + 4u * i), k_load(cached + i * params.k.nb.x), sum);
    }
    return sum;
}

fn sum_of_weights() -> Wide {
    var sum = widen(from_bits(0u));
    for (var first = 0u; first < TILE; first += VECTOR) {
        var lanes: array<f32, VECTOR>;
        for (var lane = 0u; lane < VECTOR; lane++) {
            lanes[lane] = weights[first + lane];
        }
        for (var distance = VECTOR / 2u; distance > 0u; distance /= 2u) {
            for (var lane = 0u; lane < distance; lane++) {
                lanes[lane] = exact_add(lanes[lane], lanes[lane + distance]);
            }
        }
        sum = wide_add(sum, widen(lanes[0]));
    }
    return sum;
}

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    let index = unravel(group, vec4u(ceil_div(ne.x, THREADS), ne.yzw));
    let row = index.zyw;
    let element = min(index.x * THREADS + thread, ne.x - 1u);
    if (!any_thread(thread, params.repair == 0u || is_nan(out[out_index(row, element)]))) {
        return;
    }
    let masks = mask_row(row);
    let values = cache_head(params.v, row) + element * params.v.nb.x;

    var state = begin(row, element, 0u);
    for (var first = 0u; first < params.keys; first += TILE) {
        let count = min(TILE, params.keys - first);
        if (!any_thread(thread, thread < count && is_unmasked_in_tile(row, masks, first + thread))) {
            continue;
        }
        var score = from_bits(NO_SCORE);
        if (thread < count) {
            score = score_of(dot_of(row, first + thread), bias_of(masks, first + thread));
        }
        scores[thread] = score;
        workgroupBarrier();

        var tile_max = from_bits(NO_SCORE);
        for (var key = 0u; key < TILE; key++) {
            tile_max = x86_max(tile_max, scores[key]);
        }
        if (greater(tile_max, state.max_score)) {
            let factor = libm_expf(exact_sub(state.max_score, tile_max));
            state = State(exact_mul(state.sum, factor), exact_mul(state.total, factor), tile_max, state.padding);
        }
        weights[thread] = select(vector_exp(exact_sub(score, state.max_score)), 0.0, is_no_score(tile_max));
        workgroupBarrier();

        state.total = add_to_total(state.total, sum_of_weights());
        // The CPU pads a short last tile with the values left over from the tile before, at weight zero.
        var padding = from_bits(SIGN);
        for (var key = 0u; key < count; key++) {
            let value = v_load(values + v_offset(row, first + key));
            state.sum = exact_fma(weights[key], value, state.sum);
            if (key >= params.all_keys % TILE) {
                padding = exact_fma(from_bits(0u), value, padding);
            }
        }
        if (count < TILE) {
            state.sum = exact_add(state.sum, state.padding);
        }
        state.padding = padding;
    }
    if (index.x * THREADS + thread < ne.x) {
        finish(row, element, 0u, state);
    }
}
