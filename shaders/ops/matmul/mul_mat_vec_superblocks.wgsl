// ggml_compute_forward_mul_mat for quantized weights and few columns, where the CPU has one float lane: repack, AMX
// and its tiled path. It keeps block_order's order. Integer sums have none, so each of a row's eight threads makes the
// terms of one superblock, and only adding those is serial.
{% set direct = aligned and types.a.row_size(256) % 16 == 0 %}
{{ use("ops/matmul/mul_mat_vec", direct=direct) }}

{% set steps = 8 // order.step %}
var<workgroup> terms: array<array<vec4f, THREADS>, {{ steps }}>;

fn staged_word(word: u32) -> u32 {
    return {{ "row_quads[word / 4u][word % 4u]" if direct else "staged_rows[word]" }};
}

fn make_terms(row: u32, superblock: u32, thread: u32) {
    let base = {{ "Block(true, 0u, 0u)" if direct else "staged_block(row, superblock * SUPERBLOCK_BYTES, thread)" }};
    var column: array<vec4u, SUPERBLOCK_QUADS - 1u>;
    {% call repeat("i", 20) %}
    column[i] = staged_column[superblock * SUPERBLOCK_QUADS + i];
    {% endcall %}
    {% call repeat("step", steps) %}
    let block = Block(true, base.word, base.byte + step * STEP / BLOCK_SUBBLOCKS * BLOCK_SIZE);
    var products = 0;
    var mins = 0;
    {% call repeat("offset", order.step) %}
    let subblock = step * STEP + offset;
    let in_block = subblock % BLOCK_SUBBLOCKS;
    {% call repeat("half", 2) %}
    var dots = 0;
    {% call repeat("i", 4) %}
    let lane = 4u * half + i;
    dots += dot4I8Packed(weight_codes(block, in_block, lane), column[subblock / 4u * 8u + lane][subblock % 4u]);
    {% endcall %}
    products += weight_factor(block, in_block, half) * dots;
    {% endcall %}
    let code_sums = unpack_sums(column[SUMS_QUAD + subblock / 4u][subblock % 4u]);
    products -= offset_share(block, in_block, code_sums);
    mins += min_share(block, in_block, code_sums);
    {% endcall %}
    let dy = bitcast<f32>(column[SCALES_QUAD + step * STEP / 4u][step * STEP % 4u]);
    let d = fast_weight_scale(block, products == 0);
    let side = side_value(mins, column[SUMS_QUAD + step / 4u][step % 4u]);
    terms[step][thread] = fast_term(d, weight_min_scale(block), dy, from_int(products), side);
    {% endcall %}
}

fn add_stage(start: vec2f, row: u32, subblocks: u32, thread: u32) -> vec2f {
    make_terms(row, thread % 8u, thread);
    workgroupBarrier();
    var sums = start;
    {% call repeat("superblock", 8) %}
    {% call repeat("step", steps) %}
    let next = fast_add_term(sums, terms[step][thread / 8u * 8u + superblock], step * STEP);
    sums = select(sums, next, superblock * 8u + select(0u, step * STEP, RAGGED) < subblocks);
    {% endcall %}
    {% endcall %}
    return sums;
}

fn row_total(sums: vec2f, thread: u32) -> f32 {
    return fast_total(array(sums));
}
