// ggml_compute_forward_mul_mat for quantized weights and few columns, where the CPU takes vec_dot or tinyBLAS.
// It keeps block_order's order: each of a row's eight threads is one of the CPU's float lanes.
{{ use("ops/matmul/mul_mat_vec", direct=false) }}

var<workgroup> lane_sums: array<array<vec2f, LANES>, ROWS>;

fn staged_word(word: u32) -> u32 {
    return staged_rows[word];
}

fn staged_sums(superblock: u32, subblock: u32) -> u32 {
    return staged_column[superblock * SUPERBLOCK_QUADS + SUMS_QUAD + subblock / 4u][subblock % 4u];
}

fn add_stage(start: vec2f, row: u32, subblocks: u32, thread: u32) -> vec2f {
    let lane = thread % 8u;
    var sums = start;
    {% set pair = 2 if types.a.row_size(256) % 4 else 1 %}
    // Superblocks go in pairs where only a pair is whole words, so that every shift is a constant.
    for (var first = 0u; first * 8u < subblocks; first += {{ pair }}u) {
        let base = staged_block(row, first / {{ pair }}u * ({{ pair }}u * SUPERBLOCK_BYTES), thread);
        {% call repeat("member", pair) %}
        let superblock = first + member;
        let quads = superblock * SUPERBLOCK_QUADS;
        var codes = array(staged_column[quads + lane], staged_column[quads + 8u + lane]);
        var scales = array(staged_column[quads + SCALES_QUAD], staged_column[quads + SCALES_QUAD + 1u]);
        {% call repeat("step", 8 // order.step) %}
        let pair_byte = select(base.byte, 0u, ALIGNED) + member * SUPERBLOCK_BYTES;
        let block = Block(true, base.word, pair_byte + step * STEP / BLOCK_SUBBLOCKS * BLOCK_SIZE);
        var products = 0;
        var side = 0;
        {% call repeat("offset", order.step) %}
        let at = step * STEP + offset;
        let subblock = at % BLOCK_SUBBLOCKS;
        let factor = weight_factor(block, subblock, lane / 4u);
        products += factor * dot4I8Packed(product_codes(block, subblock, lane), codes[at / 4u][at % 4u]);
        side += side_of_lane(block, subblock, lane, codes[at / 4u][at % 4u]);
        {% endcall %}
        if (OFFSET != 0) {
            products -= offset_share(block, lane, unpack_sums(staged_sums(superblock, lane)));
        }
        {% call repeat("offset", order.step // kind.dot.side_lanes) %}
        let subblock = lane % SIDE_LANES * (STEP / SIDE_LANES) + offset;
        side += side_of_subblock(block, subblock, unpack_sums(staged_sums(superblock, subblock)));
        {% endcall %}
        let dy = bitcast<f32>(scales[step * STEP / 4u][step * STEP % 4u]);
        let d = fast_weight_scale(block, products == 0);
        let dmin = weight_min_scale(block);
        let term = fast_term(d, dmin, dy, from_int(products), side_value(side, staged_sums(superblock, step)));
        let next = fast_add_term(sums, term, step * STEP);
        let past_end = (RAGGED || member > 0u) && superblock * 8u + select(0u, step * STEP, RAGGED) >= subblocks;
        sums = select(next, sums, past_end);
        {% endcall %}
        {% endcall %}
    }
    return sums;
}

fn row_total(sums: vec2f, thread: u32) -> f32 {
    lane_sums[thread / 8u][thread % 8u] = sums;
    workgroupBarrier();
    return fast_total(lane_sums[thread / 8u]);
}
