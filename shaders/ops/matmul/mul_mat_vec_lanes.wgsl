// A quantized vec_dot with few columns, in block_order's order: each of a row's eight threads is a CPU lane.
{{ use("ops/matmul/mul_mat_vec", direct=false) }}

var<workgroup> lane_sums: array<array<vec2f, LANES>, ROWS>;

fn staged_word(word: u32) -> u32 {
    return staged_rows[word];
}

fn staged_sums(span: u32, run: u32) -> u32 {
    return staged_column[span * SPAN_QUADS + SUMS_QUAD + run / 4u][run % 4u];
}

fn add_stage(start: vec2f, row: u32, runs: u32, thread: u32) -> vec2f {
    let lane = thread % 8u;
    var sums = start;
    {% set pair = 2 if types.a.row_size(256) % 4 else 1 %}
    // Spans go in pairs where only a pair is whole words, so that every shift is a constant.
    for (var first = 0u; first * 8u < runs; first += {{ pair }}u) {
        let base = staged_block(row, first / {{ pair }}u * ({{ pair }}u * SPAN_BYTES), thread);
        {% call repeat("part", pair) %}
        let span = first + part;
        let quads = span * SPAN_QUADS;
        var codes = array(staged_column[quads + lane], staged_column[quads + 8u + lane]);
        var scales = array(staged_column[quads + SCALES_QUAD], staged_column[quads + SCALES_QUAD + 1u]);
        {% call repeat("step", 8 // order.step) %}
        let block = Block(true, base.word, select(base.byte, 0u, ALIGNED) + part * SPAN_BYTES + step * STEP / BLOCK_RUNS * BLOCK_SIZE);
        var products = 0;
        var side = 0;
        {% call repeat("offset", order.step) %}
        let at = step * STEP + offset;
        let run = at % BLOCK_RUNS;
        products += weight_factor(block, run, lane / 4u) * dot4I8Packed(product_codes(block, run, lane), codes[at / 4u][at % 4u]);
        side += side_of_lane(block, run, lane, codes[at / 4u][at % 4u]);
        {% endcall %}
        if (OFFSET != 0) {
            products -= offset_share(block, lane, unpack_sums(staged_sums(span, lane)));
        }
        {% call repeat("offset", order.step // kind.dot.side_lanes) %}
        let run = lane % SIDE_LANES * (STEP / SIDE_LANES) + offset;
        side += side_of_run(block, run, unpack_sums(staged_sums(span, run)));
        {% endcall %}
        let dy = bitcast<f32>(scales[step * STEP / 4u][step * STEP % 4u]);
        let d = fast_weight_scale(block, products == 0);
        let term = fast_term(d, weight_min_scale(block), dy, from_int(products), side_value(side, staged_sums(span, step)));
        let next = fast_add_term(sums, term, step * STEP);
        sums = select(next, sums, (RAGGED || part > 0u) && span * 8u + select(0u, step * STEP, RAGGED) >= runs);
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
