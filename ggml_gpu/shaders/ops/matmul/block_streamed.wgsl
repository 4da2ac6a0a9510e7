// A quantized product with one column, in block_order's order, at the speed of the memory.
// Eight threads share a row. They load it a stage ahead in aligned quads, whatever its blocks' size,
// and read the blocks from workgroup memory.
{% from "repeat.wgsl" import repeat with context %}
{% set staged = true %}
{% include "ops/matmul/block_plain.wgsl" %}

const ROWS = THREADS / 8u;
const STAGE_RUNS = {{ stage_runs }}u;
const STAGE_BYTES = STAGE_RUNS / BLOCK_RUNS * BLOCK_SIZE;
const QUADS = {{ quads }}u;  // that cover a row's stage
const PITCH = {{ pitch }}u;  // quads between rows
const ALIGNED = {{ aligned | lower }};  // whether every stage starts on a quad
{% set row_loads = (quads + 7) // 8 %}
{% set column_loads = (stage_runs * 3 + threads - 1) // threads %}

{% if vec %}
var<workgroup> staged_rows: array<vec4u, ROWS * PITCH>;
fn staged_word(word: u32) -> u32 {
    return staged_rows[word / 4u][word % 4u];
}
{% else %}
var<workgroup> staged_rows: array<u32, ROWS * PITCH * 4u>;
fn staged_word(word: u32) -> u32 {
    return staged_rows[word];
}
{% endif %}
var<workgroup> staged_codes: array<u32, STAGE_RUNS * 8u + 32u>;
var<workgroup> staged_scales: array<f32, STAGE_RUNS>;
var<workgroup> staged_sums: array<vec2i, STAGE_RUNS>;

fn staged_block(first: Block, index: u32) -> Block {
    return Block(true, first.word, first.byte + index * BLOCK_SIZE);
}

{% if order.lanes > 1 %}
// A thread is a CPU lane.
var<workgroup> lane_sums: array<array<vec2f, LANES>, ROWS>;

fn code_slot(run: u32, lane: u32) -> u32 {
    return lane * (STAGE_RUNS + 4u) + run;
}

fn add_block(sums: vec2f, block: Block, run: u32, lane: u32) -> vec2f {
    var products = 0;
    {% call repeat("part", order.step) %}
    products += weight_factor(block, part, lane / 4u) * dot4I8Packed(weight_codes(block, part, lane), staged_codes[code_slot(run + part, lane)]);
    {% endcall %}
    var mins = 0;
    if (BLOCK_RUNS == 8u) {
        products -= offset_share(block, lane, staged_sums[run + lane]);
        let pair = lane % 4u * 2u;
        mins = weight_min(block, pair) * staged_sums[run + pair].x + weight_min(block, pair + 1u) * staged_sums[run + pair + 1u].x;
    }
    let term = fast_term(weight_scale(block), weight_min_scale(block), staged_scales[run], from_int(products), from_int(mins));
    return fast_add_term(sums, term);
}

fn add_stage(start: vec2f, first: Block, runs: u32, thread: u32) -> vec2f {
    var sums = start;
    var block = 0u;
    if (runs == STAGE_RUNS && {{ unroll | lower }}) {
        {% call repeat("i", stage_runs // order.step) %}
        sums = add_block(sums, staged_block(first, i), i * BLOCK_RUNS, thread % 8u);
        {% endcall %}
    } else {
        for (var i = 0u; i < runs / BLOCK_RUNS; i++) {
            sums = add_block(sums, staged_block(first, i), i * BLOCK_RUNS, thread % 8u);
        }
    }
    workgroupBarrier();
    return sums;
}

fn row_total(sums: vec2f, thread: u32) -> f32 {
    lane_sums[thread / 8u][thread % 8u] = sums;
    workgroupBarrier();
    return fast_total(lane_sums[thread / 8u]);
}
{% else %}
// The CPU has one lane. Each thread makes the terms for an eighth of the stage, and then one adds them in order.
const SHARE = STAGE_RUNS / 8u;  // runs to a thread
var<workgroup> terms: array<array<vec4f, STAGE_RUNS / STEP + 1u>, ROWS>;

fn code_slot(run: u32, lane: u32) -> u32 {
    return run * 8u + run / SHARE * 4u + lane;
}

fn add_stage(start: vec2f, first: Block, runs: u32, thread: u32) -> vec2f {
    let eighth = thread % 8u;
    {% call repeat("step", stage_runs // 8 // order.step) %}
    let block = staged_block(first, (eighth * SHARE + step * STEP) / BLOCK_RUNS);
    var products = 0;
    var mins = 0;
    {% call repeat("i", order.step) %}
    let run = eighth * SHARE + step * STEP + i;
    let part = run % BLOCK_RUNS;
    var halves = vec2i();
    {% call repeat("lane", 8) %}
    halves[lane / 4u] += dot4I8Packed(weight_codes(block, part, lane), staged_codes[code_slot(run, lane)]);
    {% endcall %}
    products += weight_factor(block, part, 0u) * halves.x + weight_factor(block, part, 1u) * halves.y;
    products -= offset_share(block, part, staged_sums[run]);
    mins += weight_min(block, part) * staged_sums[run].x;
    {% endcall %}
    let dy = staged_scales[eighth * SHARE + step * STEP];
    terms[thread / 8u][eighth * SHARE / STEP + step] = fast_term(weight_scale(block), weight_min_scale(block), dy, from_int(products), from_int(mins));
    {% endcall %}
    workgroupBarrier();
    var sums = start;
    if (eighth == 0u) {
        for (var step = 0u; step < runs / STEP; step++) {
            sums = fast_add_term(sums, terms[thread / 8u][step]);
        }
    }
    return sums;
}

fn row_total(sums: vec2f, thread: u32) -> f32 {
    return fast_total(array(sums));
}
{% endif %}

struct Loaded {
    row: array<vec4u, {{ row_loads }}>,
    column: array<vec4u, {{ column_loads }}>,
}

// Loads past the end of a row repeat its last quad.
fn load_stage(row: u32, column: u32, stage: u32, thread: u32) -> Loaded {
    let first = (row + stage * STAGE_BYTES) / 16u;
    let last = min(first + QUADS - 1u, (row + params.a.ne.x / 32u / BLOCK_RUNS * BLOCK_SIZE - 1u) / 16u);
    var loaded: Loaded;
    {% for i in range(row_loads) %}
    loaded.row[{{ i }}] = a[min(first + {{ 8 * i }}u + thread % 8u, last)];
    {% endfor %}
    {% for i in range(column_loads) %}
    loaded.column[{{ i }}] = columns[column + min(stage * STAGE_RUNS * 3u + {{ i }}u * THREADS + thread, params.runs * 3u - 1u)];
    {% endfor %}
    return loaded;
}

fn stage_row_quad(row: u32, quad: u32, value: vec4u) {
    if (quad < QUADS) {
{% if vec %}
        staged_rows[row * PITCH + quad] = value;
{% else %}
        {% for i in range(4) %}
        staged_rows[(row * PITCH + quad) * 4u + {{ i }}u] = value[{{ i }}];
        {% endfor %}
{% endif %}
    }
}

fn stage_column_quad(quad: u32, value: vec4u) {
    let run = quad / 3u;
    if (run >= STAGE_RUNS) {
        return;
    }
    if (quad % 3u == 2u) {
        staged_scales[run] = bitcast<f32>(value.x);
        staged_sums[run] = bitcast<vec2i>(value.zw);
    } else {
        {% for i in range(4) %}
        staged_codes[code_slot(run, quad % 3u * 4u + {{ i }}u)] = value[{{ i }}];
        {% endfor %}
    }
}

fn run(group: u32, thread: u32) {
    let ne = params.out.ne;
    // Columns go first, so that a row is read from memory once.
    let tile = unravel(group, vec4u(ne.y, ceil_div(ne.x, ROWS), ne.zw));
    let wanted_row = tile.y * ROWS + thread / 8u;
    let index = vec4u(min(wanted_row, ne.x - 1u), tile.xzw);
    let row = row_start(index);
    let column = first_quad(index, ne);
    let runs = params.a.ne.x / 32u;

    var sums = vec2f(from_bits(0u));
    var loaded = load_stage(row, column, 0u, thread);
    for (var stage = 0u; stage * STAGE_RUNS < runs; stage++) {
        {% for i in range(row_loads) %}
        stage_row_quad(thread / 8u, {{ 8 * i }}u + thread % 8u, loaded.row[{{ i }}]);
        {% endfor %}
        {% for i in range(column_loads) %}
        stage_column_quad({{ i }}u * THREADS + thread, loaded.column[{{ i }}]);
        {% endfor %}
        workgroupBarrier();
        let left = runs - stage * STAGE_RUNS;
        if (left > STAGE_RUNS) {
            loaded = load_stage(row, column, stage + 1u, thread);
        }
        let skew = select((row + stage * STAGE_BYTES) & 14u, 0u, ALIGNED);
        sums = add_stage(sums, Block(true, thread / 8u * PITCH * 4u, skew), min(left, STAGE_RUNS), thread);
    }
    var total = row_total(sums, thread);
    if (thread % 8u == 0u && wanted_row < ne.x) {
        if (is_nan(total)) {
            total = plain_product(index);
        }
        store(index, total);
    }
}
