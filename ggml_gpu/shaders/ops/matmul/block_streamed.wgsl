// A quantized product with one column, in block_order's order, at the speed of the memory.
// Integer sums have no order, so a thread makes all the terms of one span of 256 elements from its registers.
// Then a thread for each CPU lane adds the row's terms in order. SPANS threads share a row.
{% from "repeat.wgsl" import repeat with context %}
{% set in_registers = true %}
{% include "ops/matmul/block_plain.wgsl" %}

const SPANS = {{ spans }}u;
const ROWS = THREADS / SPANS;
const SPAN_BYTES = 8u / BLOCK_RUNS * BLOCK_SIZE;
const ALIGNED = {{ aligned | lower }};  // whether every span starts on a quad
const QUADS = {{ quads }}u;  // that cover a span

// A row's terms are series over the float steps: two for the products, two for the mins, and more for more lanes.
{% set steps = 8 // order.step %}
{% set pack = 4 if steps >= 4 else 1 %}
const PACKS = {{ steps // pack }}u;  // of each series, to a span
const SERIES = (1u + LANES) * (1u + u32(KEEPS_MINS));
const PITCH = (SPANS * PACKS) | 1u;  // odd, so that series start in different banks
alias Pack = {{ "vec4f" if pack == 4 else "f32" }};
{% if staged %}
const STAGE_QUADS = (SPANS * SPAN_BYTES + 15u + select(14u, 0u, ALIGNED)) / 16u;
{% endif %}
{% if staged and pack == 4 %}
var<workgroup> terms: array<Pack, ROWS * max(SERIES * PITCH, STAGE_QUADS)>;
{% else %}
var<workgroup> terms: array<Pack, ROWS * SERIES * PITCH>;
{% if staged %}
var<workgroup> stage_quads: array<vec4f, ROWS * STAGE_QUADS>;
{% endif %}
{% endif %}
var<workgroup> lane_sums: array<array<vec2f, LANES>, ROWS>;

var<private> span_words: array<u32, QUADS * 4u + 1u>;

fn word_in_registers(word: u32) -> u32 {
    return span_words[word];
}

// Moves the span down to word 0, with no index that the compiler cannot know.
fn align_span(skew: u32) {
    {% for words in (2, 1) %}
    {% call repeat("i", quads * 4 - words) %}
    span_words[i] = select(span_words[i], span_words[i + {{ words }}u], (skew & {{ 4 * words }}u) != 0u);
    {% endcall %}
    {% endfor %}
    {% call repeat("i", quads * 4) %}
    span_words[i] = select(span_words[i], (span_words[i] >> 16u) | (span_words[i + 1u] << 16u), (skew & 2u) != 0u);
    {% endcall %}
}

fn keep_quad(i: u32, quad: vec4u) {
    {% for word in range(4) %}
    span_words[4u * i + {{ word }}u] = quad[{{ word }}];
    {% endfor %}
}

fn term_slot(row: u32, series: u32, span: u32, pack: u32) -> u32 {
    return (row * SERIES + series) * PITCH + pack * SPANS + span;
}

fn make_terms(column: u32, span: u32, thread: u32) {
    {% call repeat("pack", steps // pack) %}
    var made: array<array<f32, {{ pack }}>, SERIES>;
    {% call repeat("i", pack) %}
    let first = (pack * {{ pack }}u + i) * STEP;
    let block = Block(true, 0u, first / BLOCK_RUNS * BLOCK_SIZE);
    var products = array<i32, LANES>();
    var mins = array<i32, LANES>();
    {% call repeat("offset", order.step) %}
    let run = first + offset;
    let part = run % BLOCK_RUNS;
    {% call repeat("half", 2) %}
    let codes = columns[span_quad(column, span, 2u * run + half)];
    var dots = 0;
    {% call repeat("word", 4) %}
    let lane = 4u * half + word;
    dots = dot4I8Packed(weight_codes(block, part, lane), codes[word]) + select(0, dots, LANES == 1u);
    if (LANES > 1u || word == 3u) {
        products[lane % LANES] += weight_factor(block, part, half) * dots;
    }
    {% endcall %}
    {% endcall %}
    let code_sums = unpack_sums(columns[span_quad(column, span, 16u + 2u * SUMS + run / 4u)][run % 4u]);
    products[part % LANES] -= offset_share(block, part, code_sums);
    mins[part / 2u % LANES] += weight_min(block, part) * code_sums.x;
    {% endcall %}
    let dy = bitcast<f32>(columns[span_quad(column, span, 16u + 2u * FAST_SCALE + first / 4u)][first % 4u]);
    {% call repeat("lane", order.lanes) %}
    let term = fast_term(weight_scale(block), weight_min_scale(block), dy, from_int(products[lane]), from_int(mins[lane]));
    made[LANES][i] = term.x;
    made[lane][i] = term.y;
    {% if keeps_mins %}
    made[2u * LANES + 1u][i] = term.z;
    made[LANES + 1u + lane][i] = term.w;
    {% endif %}
    {% endcall %}
    {% endcall %}
    {% call repeat("series", (1 + order.lanes) * (2 if keeps_mins else 1)) %}
    terms[term_slot(thread / SPANS, series, thread % SPANS, pack)] = Pack({% for i in range(pack) %}made[series][{{ i }}], {% endfor %});
    {% endcall %}
    {% endcall %}
}

fn add_span(start: vec2f, span: u32, steps: u32, thread: u32) -> vec2f {
    let row = thread / LANES;
    let lane = thread % LANES;
    var sums = start;
    {% for index in range(steps // pack) %}
    {
        let x = terms[term_slot(row, LANES, span, {{ index }}u)];
        let y = terms[term_slot(row, lane, span, {{ index }}u)];
        let z = terms[term_slot(row, (2u * LANES + 1u) % SERIES, span, {{ index }}u)];
        let w = terms[term_slot(row, (LANES + 1u + lane) % SERIES, span, {{ index }}u)];
        {% for i in range(pack) %}
        {% set at = "[%d]" % i if pack > 1 else "" %}
        if ({{ index * pack + i }}u < steps) {
            sums = fast_add_term(sums, vec4f(x{{ at }}, y{{ at }}, z{{ at }}, w{{ at }}));
        }
        {% endfor %}
    }
    {% endfor %}
    return sums;
}

fn add_terms(start: vec2f, runs: u32, thread: u32) -> vec2f {
    var sums = start;
    var span = 0u;
    for (; span + 4u <= runs / 8u; span += 4u) {
        {% call repeat("i", 4) %}
        sums = add_span(sums, span + i, 8u, thread);
        {% endcall %}
    }
    for (; span * 8u < runs; span++) {
        sums = add_span(sums, span, (runs - span * 8u) / STEP, thread);
    }
    return sums;
}

{% set loads = quads if not staged else ((spans * span_bytes + 15 + (0 if aligned else 14)) // 16 + spans - 1) // spans %}
var<private> loaded: array<vec4u, {{ loads }}>;

// Loads past the end of a row repeat its last quad.
fn load(row: u32, first_span: u32, thread: u32) {
    let last = (row + params.a.ne.x / 32u / BLOCK_RUNS * BLOCK_SIZE - 1u) / 16u;
    {% call repeat("i", loads) %}
    {% if staged %}
    loaded[i] = a[min((row + first_span * SPAN_BYTES) / 16u + thread % SPANS + i * SPANS, last)];
    {% else %}
    loaded[i] = a[min((row + (first_span + thread % SPANS) * SPAN_BYTES) / 16u + i, last)];
    {% endif %}
    {% endcall %}
}

fn run(group: u32, thread: u32) {
    let ne = params.out.ne;
    // Columns go first, so that a row is read from memory once.
    let tile = unravel(group, vec4u(ne.y, ceil_div(ne.x, ROWS), ne.zw));
    let first_row = tile.y * ROWS;
    let row = row_start(vec4u(min(first_row + thread / SPANS, ne.x - 1u), tile.xzw));
    let column = first_quad(vec4u(0u, tile.xzw), ne);
    let runs = params.a.ne.x / 32u;

    var sums = vec2f(from_bits(0u));
    {% if prefetch %}
    load(row, 0u, thread);
    {% endif %}
    for (var first = 0u; first * 8u < runs; first += SPANS) {
        let span = first + thread % SPANS;
        {% if not prefetch %}
        load(row, first, thread);
        {% endif %}
        {% if staged %}
        {% set stage = "terms" if pack == 4 else "stage_quads" %}
        {% call repeat("i", loads) %}
        if (thread % SPANS + i * SPANS < STAGE_QUADS) {
            {{ stage }}[thread / SPANS * STAGE_QUADS + thread % SPANS + i * SPANS] = bitcast<vec4f>(loaded[i]);
        }
        {% endcall %}
        {% else %}
        {% call repeat("i", quads) %}
        keep_quad(i, loaded[i]);
        {% endcall %}
        {% endif %}
        {% if prefetch %}
        if ((first + SPANS) * 8u < runs) {
            load(row, first + SPANS, thread);
        }
        {% endif %}
        {% if staged %}
        workgroupBarrier();
        let from_quad = thread / SPANS * STAGE_QUADS + (select((row + first * SPAN_BYTES) % 16u, 0u, ALIGNED) + thread % SPANS * SPAN_BYTES) / 16u;
        {% call repeat("i", quads) %}
        keep_quad(i, bitcast<vec4u>({{ stage }}[from_quad + i]));
        {% endcall %}
        {% if pack == 4 %}
        workgroupBarrier();
        {% endif %}
        {% endif %}
        if (span * 8u < runs) {
            if (!ALIGNED) {
                align_span(row + span * SPAN_BYTES);
            }
            make_terms(column, span, thread);
        }
        workgroupBarrier();
        if (thread < ROWS * LANES) {
            sums = add_terms(sums, min(runs - first * 8u, SPANS * 8u), thread);
        }
        workgroupBarrier();
    }
    if (thread < ROWS * LANES) {
        lane_sums[thread / LANES][thread % LANES] = sums;
    }
    workgroupBarrier();
    if (thread < ROWS && first_row + thread < ne.x) {
        let index = vec4u(first_row + thread, tile.xzw);
        var total = fast_total(lane_sums[thread]);
        if ({{ repair | lower }} && is_nan(total)) {
            total = plain_product(index);
        }
        store(index, total);
    }
}
