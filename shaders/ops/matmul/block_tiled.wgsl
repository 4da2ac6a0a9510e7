// ggml_compute_forward_mul_mat for quantized weights and many columns, in block_order's order. It reads panels of
// unpacked weights and of quantized activations. Each of 16 x 8 threads holds a few rows by a few columns, with all
// the CPU lanes of each. What fast arithmetic cannot do exactly comes out as NaN, for block_repair.
{{ use("quant/traits", type=weights) }}
{{ use("ops/matmul/block_order") }}
{{ use("ops/matmul/tile") }}
{{ binding("rows", "vec4u") }}
{{ binding("columns", "vec4u") }}

{% set micro_rows, micro_columns = micro %}
{% set row_quads, column_quads = 48 * micro_rows * stage_subblocks, 24 * micro_columns * stage_subblocks %}
const TILE = vec2u({{ 16 * micro_rows }}u, {{ 8 * micro_columns }}u);
const STAGE_SUBBLOCKS = {{ stage_subblocks }}u;
const STAGE = vec2u({{ row_quads }}u, {{ column_quads }}u);

var<workgroup> staged_rows: array<vec4u, STAGE.x>;
var<workgroup> staged_columns: array<vec4u, STAGE.y>;

// 32 signed codes, and the quad of scales and sums that block_unpack or the quantizer wrote.
struct Subblock {
    low: vec4u,
    high: vec4u,
    scales: vec4u,
}

// Neighbouring words are stored swapped, so that the two operands of a dot product lie in different register banks.
fn row_subblock(subblock: u32, row: u32) -> Subblock {
    let at = subblock * 3u * TILE.x + row;
    return Subblock(staged_rows[at].yxwz, staged_rows[at + TILE.x].yxwz, staged_rows[at + 2u * TILE.x]);
}

fn column_subblock(subblock: u32, column: u32) -> Subblock {
    let at = subblock * 3u * TILE.y + column;
    return Subblock(staged_columns[at], staged_columns[at + TILE.y], staged_columns[at + 2u * TILE.y]);
}

{% if order.lanes > 1 %}
alias Sum = Lanes;

fn new_sum() -> Sum {
    let zero = vec2f(from_bits(0u));
    return array(zero, zero, zero, zero, zero, zero, zero, zero);
}

fn add_subblock(sum: Sum, w: Subblock, x: Subblock, subblock: u32) -> Sum {
    let scales = bitcast<vec2f>(w.scales.xy);
    let factors = {{ "bitcast<vec2i>(w.scales.zw)" if kind.factors else "vec2i(1)" }};
    // Here only Q8_1 has a `side`, which it brings itself. The lanes' terms differ only in `products`.
    let term = fast_term(scales.x, scales.y, bitcast<f32>(x.scales.x), 0.0, bitcast<f32>(x.scales.z));
    return array(
        {% for lane in range(8) %}
        {% set word = ("low" if lane < 4 else "high") ~ "[" ~ lane % 4 ~ "]" %}
        {% set products = "from_int(factors[%d] * dot4I8Packed(w.%s, x.%s))" % (lane // 4, word, word) %}
        fast_add_term(sum[{{ lane }}], vec4f(term.x, {{ products }}, term.zw), subblock),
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
    return dot4I8Packed(w.w, x.w) + (dot4I8Packed(w.z, x.z) + (dot4I8Packed(w.y, x.y) +
        (dot4I8Packed(w.x, x.x) + start)));
}

fn add_subblock(sum: Sum, w: Subblock, x: Subblock, subblock: u32) -> Sum {
    var next = sum;
    let factors = {{ "bitcast<vec2i>(w.scales.zw)" if kind.factors else "vec2i(1)" }};
    let low = half_dot(w.low, x.low, 0);
    if (!(HAS_FACTORS && HAS_HALVES)) {
        next.products += factors.x * half_dot(w.high, x.high, low);
    } else {
        next.products += factors.x * low + factors.y * half_dot(w.high, x.high, 0);
    }
    if (HAS_MINS) {
        next.mins += bitcast<f32>(w.scales.w) * bitcast<f32>(x.scales.w);
    }
    if (HAS_MINS && HAS_HALVES) {
        next.mins += bitcast<f32>(w.scales.z) * f32(bitcast<i32>(x.scales.z) >> 16u);
    }
    // Longer steps end with a stage.
    if (STEP <= 2u && (subblock + 1u) % STEP == 0u) {
        return end_step(next, w, x);
    }
    return next;
}

// All the subblocks of a step have the same scales, so any of them will do.
fn end_step(sum: Sum, w: Subblock, x: Subblock) -> Sum {
    let scales = bitcast<vec2f>(w.scales.xy);
    let side = select(sum.mins, bitcast<f32>(x.scales.z), IS_Q8_1);
    let term = fast_term(scales.x, scales.y, bitcast<f32>(x.scales.x), from_int(sum.products), side);
    return Sum(fast_add_term(sum.floats, term, 0u), 0, 0.0);
}

fn total(sum: Sum) -> f32 {
    return fast_total(array(sum.floats));
}
{% endif %}

fn kernel(group: u32, thread: u32) {
    let tile = tile_of(group, TILE);
    let position = tile_position(thread);
{% if "ids" in types %}
    if (!is_chosen(tile.first.zw)) { return; }
{% endif %}
    let stages = params.subblocks / STAGE_SUBBLOCKS;
    let start = vec2u(tile.row_panel, tile.column_panel) * stages * STAGE;
    {% for i in range(micro_rows * micro_columns) %}
    var sum{{ i }} = new_sum();
    {% endfor %}

    {# For each quad that a thread moves to a stage: its axis, its view, its register, and its index in the stage. #}
    {% macro each_quad() %}
    {% for axis, name, quads in (("x", "rows", row_quads), ("y", "columns", column_quads)) %}
    {% for first in range(0, quads, threads) %}
    {% set at = "thread + %du" % first %}
{{ caller(axis, name, name ~ first, at if first + threads <= quads else "min(%s, STAGE.%s - 1u)" % (at, axis)) }}
    {%- endfor %}
    {% endfor %}
    {% endmacro %}
    {% call(axis, name, next, at) each_quad() %}
    var {{ next }} = {{ name }}[start.{{ axis }} + {{ at }}];
    {% endcall %}
    for (var stage = 0u; stage < stages; stage++) {
        {% call(axis, name, next, at) each_quad() %}
        staged_{{ name }}[{{ at }}] = {{ next }};
        {% endcall %}
        // The next stage is loaded while this one is summed. After the barrier, a compiler would put that off.
        let ahead = start + min(stage + 1u, stages - 1u) * STAGE;
        {% call(axis, name, next, at) each_quad() %}
        {{ next }} = {{ name }}[ahead.{{ axis }} + {{ at }}];
        {% endcall %}
        workgroupBarrier();
        // A step of two subblocks is taken whole, so that its integer sums need no registers of their own.
        {% set together = 2 if order.step == 2 else 1 %}
        {% call repeat("n", stage_subblocks // together) %}
        let subblock = n * {{ together }}u;
        {% for row in range(micro_rows) %}
        {% for i in range(together) %}
        let w{{ row }}_{{ i }} = row_subblock(subblock + {{ i }}u, position.x + {{ 16 * row }}u);
        {% endfor %}
        {% endfor %}
        {% for column in range(micro_columns) %}
        {% for i in range(together) %}
        let x{{ column }}_{{ i }} = column_subblock(subblock + {{ i }}u, position.y + {{ 8 * column }}u);
        {% endfor %}
        {% for row in range(micro_rows) %}
        {% set sum = "sum%d" % (column * micro_rows + row) %}
        {% for i in range(together) %}
        {{ sum }} = add_subblock({{ sum }}, w{{ row }}_{{ i }}, x{{ column }}_{{ i }},
            stage * STAGE_SUBBLOCKS + subblock + {{ i }}u);
        {% endfor %}
        {% endfor %}
        {% endfor %}
        {% endcall %}
        {% if order.lanes == 1 and order.step > together %}
        if ((stage + 1u) * STAGE_SUBBLOCKS % STEP == 0u) {
            {% for i in range(micro_rows * micro_columns) %}
            sum{{ i }} = end_step(sum{{ i }},
                row_subblock(0u, position.x + {{ 16 * (i % micro_rows) }}u),
                column_subblock(0u, position.y + {{ 8 * (i // micro_rows) }}u));
            {% endfor %}
        }
        {% endif %}
        workgroupBarrier();
    }
    {% for i in range(micro_rows * micro_columns) %}
    {% set row, column = 16 * (i % micro_rows), 8 * (i // micro_rows) %}
    store_in_tile(tile, position.x + {{ row }}u, position.y + {{ column }}u, total(sum{{ i }}));
    {% endfor %}
}
