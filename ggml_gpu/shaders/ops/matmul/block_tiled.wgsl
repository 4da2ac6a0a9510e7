// A quantized product with many columns, in block_order's order, from panels of unpacked weights and of
// quantized activations. A thread holds a few rows by a few columns, each with all of its CPU lanes.
{% from "repeat.wgsl" import repeat with context %}
const BLOCK_RUNS = {{ weights.block // 32 }}u;
const HAS_MINS = {{ kind.mins | lower }};
{% include "ops/matmul/block_order.wgsl" %}
{% include "ops/matmul/tile.wgsl" %}
{{ binding("rows", "vec4u") }}
{{ binding("columns", "vec4u") }}

{% set micro_rows, micro_columns = micro %}
const TILE = vec2u({{ micro_rows }}u, {{ micro_columns }}u) * 16u;
const STAGE_RUNS = {{ stage_runs }}u;
const STAGE = TILE * STAGE_RUNS * 3u;  // quads of rows and of columns
{% set row_loads = (micro_rows * stage_runs * 48 + 255) // 256 %}
{% set column_loads = (micro_columns * stage_runs * 48 + 255) // 256 %}

var<workgroup> staged_rows: array<vec4u, STAGE.x>;
var<workgroup> staged_columns: array<vec4u, STAGE.y>;

struct Run {
    low: vec4u,
    high: vec4u,
    scales: vec4u,
}

fn row_run(run: u32, row: u32) -> Run {
    let at = run * 3u * TILE.x + row;
    return Run(staged_rows[at].yxwz, staged_rows[at + TILE.x].yxwz, staged_rows[at + 2u * TILE.x]);
}

fn column_run(run: u32, column: u32) -> Run {
    let at = run * 3u * TILE.y + column;
    return Run(staged_columns[at], staged_columns[at + TILE.y], staged_columns[at + 2u * TILE.y]);
}

{% if order.lanes > 1 %}
alias Sum = array<vec2f, 8>;

fn new_sum() -> Sum {
    let zero = vec2f(from_bits(0u));
    return array(zero, zero, zero, zero, zero, zero, zero, zero);
}

fn add_run(sum: Sum, w: Run, x: Run, run: u32) -> Sum {
    let scales = bitcast<vec2f>(w.scales.xy);
    let factors = {{ "bitcast<vec2i>(w.scales.zw)" if kind.factors else "vec2i(1)" }};
    // Here only Q8_1 has a J, which it brings itself. The lanes' terms differ only in I.
    let term = fast_term(scales.x, scales.y, bitcast<f32>(x.scales.x), 0.0, bitcast<f32>(x.scales.z));
    return array(
        {% for lane in range(8) %}
        {% set word = ("low" if lane < 4 else "high") ~ "[" ~ lane % 4 ~ "]" %}
        fast_add_term(sum[{{ lane }}], vec4f(term.x, from_int(factors[{{ lane // 4 }}] * dot4I8Packed(w.{{ word }}, x.{{ word }})), term.zw), run),
        {% endfor %}
    );
}

fn total(sum: Sum) -> f32 {
    return fast_total(sum);
}
{% else %}
struct Sum {
    floats: vec2f,
    products: i32,
    mins: f32,  // a whole number below 2^24, so it is exact in any order, and floats have more throughput
}

fn new_sum() -> Sum {
    return Sum(vec2f(from_bits(0u)), 0, 0.0);
}

fn half_dot(w: vec4u, x: vec4u, start: i32) -> i32 {
    return dot4I8Packed(w.w, x.w) + (dot4I8Packed(w.z, x.z) + (dot4I8Packed(w.y, x.y) + (dot4I8Packed(w.x, x.x) + start)));
}

fn add_run(sum: Sum, w: Run, x: Run, run: u32) -> Sum {
    var next = sum;
    let factors = {{ "bitcast<vec2i>(w.scales.zw)" if kind.factors else "vec2i(1)" }};
    let low = half_dot(w.low, x.low, 0);
    if ({{ (not (kind.factors and kind.halves)) | lower }}) {
        next.products += factors.x * half_dot(w.high, x.high, low);
    } else {
        next.products += factors.x * low + factors.y * half_dot(w.high, x.high, 0);
    }
    if (HAS_MINS) {
        next.mins += bitcast<f32>(w.scales.w) * bitcast<f32>(x.scales.w);
    }
    if (HAS_MINS && {{ kind.halves | lower }}) {
        next.mins += bitcast<f32>(w.scales.z) * f32(bitcast<i32>(x.scales.z) >> 16u);
    }
    if ((run + 1u) % STEP == 0u) {
        let scales = bitcast<vec2f>(w.scales.xy);
        let term = fast_term(scales.x, scales.y, bitcast<f32>(x.scales.x), from_int(next.products), next.mins);
        next = Sum(fast_add_term(next.floats, term, 0u), 0, 0.0);
    }
    return next;
}

fn total(sum: Sum) -> f32 {
    return fast_total(array(sum.floats));
}
{% endif %}

fn run(group: u32, thread: u32) {
    let tile = tile_of(group, TILE);
    let seat = seat_of(thread);
{% if "ids" in types %}
    if (!is_chosen(tile.first.zw)) { return; }
{% endif %}
    let stages = params.runs / STAGE_RUNS;
    let start = vec2u(tile.row_panel, tile.column_panel) * stages * STAGE;
    {% for i in range(micro_rows * micro_columns) %}
    var sum{{ i }} = new_sum();
    {% endfor %}

    // The next stage is loaded while this one is summed.
    {% macro load(stage, declare="") %}
    {% for i in range(row_loads) %}
    {{ declare }} next_rows{{ i }} = rows[start.x + {{ stage }} * STAGE.x + min(thread + {{ i }}u * THREADS, STAGE.x - 1u)];
    {% endfor %}
    {% for i in range(column_loads) %}
    {{ declare }} next_columns{{ i }} = columns[start.y + {{ stage }} * STAGE.y + min(thread + {{ i }}u * THREADS, STAGE.y - 1u)];
    {% endfor %}
    {% endmacro %}
    {{ load("0u", "var") }}
    for (var stage = 0u; stage < stages; stage++) {
        {% for i in range(row_loads) %}
        staged_rows[min(thread + {{ i }}u * THREADS, STAGE.x - 1u)] = next_rows{{ i }};
        {% endfor %}
        {% for i in range(column_loads) %}
        staged_columns[min(thread + {{ i }}u * THREADS, STAGE.y - 1u)] = next_columns{{ i }};
        {% endfor %}
        workgroupBarrier();
        {{ load("min(stage + 1u, stages - 1u)") }}
        {% call repeat("run", stage_runs) %}
        let in_row = stage * STAGE_RUNS + run;
        {% for row in range(micro_rows) %}
        let w{{ row }} = row_run(run, seat.x + {{ 16 * row }}u);
        {% endfor %}
        {% for column in range(micro_columns) %}
        let x{{ column }} = column_run(run, seat.y + {{ 16 * column }}u);
        {% for row in range(micro_rows) %}
        sum{{ column * micro_rows + row }} = add_run(sum{{ column * micro_rows + row }}, w{{ row }}, x{{ column }}, in_row);
        {% endfor %}
        {% endfor %}
        {% endcall %}
        workgroupBarrier();
    }
    {% for i in range(micro_rows * micro_columns) %}
    store_in_tile(tile, seat.x + {{ 16 * (i % micro_rows) }}u, seat.y + {{ 16 * (i // micro_rows) }}u, total(sum{{ i }}));
    {% endfor %}
}
