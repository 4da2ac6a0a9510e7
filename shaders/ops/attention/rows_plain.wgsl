// ggml_compute_forward_flash_attn_ext_f16_one_chunk, for every input: a thread takes one output through a chunk
// of keys in order. `dots` has vec_dot of each key and query.
{{ use("ops/attention/state") }}
{{ use("view/load", view="dots") }}
{{ use("view/load", view="v") }}

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    let index = unravel(group * THREADS + thread, ne);
    if (index.w >= ne.w * params.chunks) {
        return;
    }
    let row = vec3u(index.z, index.y, index.w % ne.w);
    let chunk = params.first_chunk + index.w / ne.w;
    let masks = mask_row(row);
    let values = cache_head(params.v, row) + index.x * params.v.nb.x;
    let keys = keys_of(chunk);

    var state = begin(row, index.x, chunk);
    for (var key = keys.x; key < keys.y; key++) {
        let bias = row_bias(row, masks, key);
        if (is_no_score(bias)) {
            continue;
        }
        let score = score_of(dots_load(address(params.dots, vec4u(key, row))), bias);
        let weights = weights_of(score, state.max_score);
        let value = v_load(values + v_offset(row, key));
        state.sum = exact_fma(value, weights.y, exact_mul(state.sum, weights.x));
        state.total = exact_fma(state.total, weights.x, weights.y);
        state.max_score = x86_max(score, state.max_score);
    }
    finish(row, index.x, chunk, state);
}
