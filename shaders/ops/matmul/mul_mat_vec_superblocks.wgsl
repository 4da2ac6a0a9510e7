// A quantized product with one float lane and few columns, in block_order's order. Integer sums have no order,
// so each of a row's eight threads makes the terms of one span. Only adding them is serial.
{% set direct = aligned and types.a.row_size(256) % 16 == 0 %}
{{ use("ops/matmul/mul_mat_vec", direct=direct) }}

{% set steps = 8 // order.step %}
var<workgroup> terms: array<array<vec4f, THREADS>, {{ steps }}>;

fn staged_word(word: u32) -> u32 {
    return {{ "of_row[word / 4u][word % 4u]" if direct else "staged_rows[word]" }};
}

fn make_terms(row: u32, span: u32, thread: u32) {
    let base = {{ "Block(true, 0u, 0u)" if direct else "staged_block(row, span * SPAN_BYTES, thread)" }};
    var column: array<vec4u, SPAN_QUADS - 1u>;
    {% call repeat("i", 20) %}
    column[i] = staged_column[span * SPAN_QUADS + i];
    {% endcall %}
    {% call repeat("step", steps) %}
    let block = Block(true, base.word, base.byte + step * STEP / BLOCK_RUNS * BLOCK_SIZE);
    var products = 0;
    var mins = 0;
    {% call repeat("offset", order.step) %}
    let run = step * STEP + offset;
    let part = run % BLOCK_RUNS;
    {% call repeat("half", 2) %}
    var dots = 0;
    {% call repeat("i", 4) %}
    let lane = 4u * half + i;
    dots += dot4I8Packed(weight_codes(block, part, lane), column[run / 4u * 8u + lane][run % 4u]);
    {% endcall %}
    products += weight_factor(block, part, half) * dots;
    {% endcall %}
    let code_sums = unpack_sums(column[SUMS_QUAD + run / 4u][run % 4u]);
    products -= offset_share(block, part, code_sums);
    mins += min_share(block, part, code_sums);
    {% endcall %}
    let dy = bitcast<f32>(column[SCALES_QUAD + step * STEP / 4u][step * STEP % 4u]);
    terms[step][thread] = fast_term(fast_weight_scale(block, products == 0), weight_min_scale(block), dy, from_int(products), from_int(mins));
    {% endcall %}
}

fn add_stage(start: vec2f, row: u32, runs: u32, thread: u32) -> vec2f {
    make_terms(row, thread % 8u, thread);
    workgroupBarrier();
    var sums = start;
    {% call repeat("span", 8) %}
    {% call repeat("step", steps) %}
    let next = fast_add_term(sums, terms[step][thread / 8u * 8u + span], step * STEP);
    sums = select(sums, next, span * 8u + select(0u, step * STEP, RAGGED) < runs);
    {% endcall %}
    {% endcall %}
    return sums;
}

fn row_total(sums: vec2f, thread: u32) -> f32 {
    return fast_total(array(sums));
}
