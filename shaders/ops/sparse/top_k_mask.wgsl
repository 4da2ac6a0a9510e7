// ggml_compute_forward_top_k_mask, once `out` is all -inf. A thread copies one cell of a pick, or an extra cell.
{{ use("view/load_bits", view="top_k") }}
{{ use("view/load_bits", view="mask") }}
{{ use("view/optional", view="extra") }}
{{ use("view/optional", view="score") }}
{{ use("view/optional", view="blocks") }}
{{ use("view/store_bits") }}

const NO_CELL = 0xffffffffu;

// `index` is (item, row). Negative numbers come out too large, as they should.
fn cell_of(index: vec4u) -> u32 {
    let picked = params.top_k.ne.x * params.members;
    if (HAS_EXTRA && index.x >= picked) {
        return extra_load_bits(address(extra_view(), vec4u(index.x - picked, index.yzw)));
    }
    let pick = top_k_load_bits(address(params.top_k, vec4u(index.x / params.members, index.yzw)));
    if (pick >= params.picks) {
        return NO_CELL;
    }
    if (HAS_SCORE) {
        let pick_score = bitcast<f32>(score_load_bits(address(score_view(), vec4u(pick, index.yzw))));
        if (!greater(pick_score, from_bits(SIGN | INFINITY))) {
            return NO_CELL;
        }
    }
    if (HAS_BLOCKS) {
        return blocks_load_bits(address(blocks_view(), vec4u(index.x % params.members, pick, 0u, 0u)));
    }
    return pick;
}

fn kernel(group: u32, thread: u32) {
    let parts = ceil_div(params.items, THREADS);
    var index = unravel(group, vec4u(parts, params.out.ne.yzw));
    index.x = index.x * THREADS + thread;
    if (index.x < params.items) {
        index.x = cell_of(index);
        if (index.x < params.out.ne.x) {
            out_store_bits(address(params.out, index), mask_load_bits(address(params.mask, index % params.mask.ne)));
        }
    }
}
