// What the quantized products with few columns share.
// Eight threads take a row, and bring it through workgroup memory a stage at a time, with the column's part.
// With `direct`, each thread takes its own span of the row straight into registers.
// The including kernel supplies `add_stage` and `row_total`.
{{ use("ops/matmul/block_plain", staged=true) }}
{{ binding("addend", "f32") if "addend" in types else "" }}

const ROWS = THREADS / 8u;
const STAGE_SPANS = {{ stage_superblocks }}u;
const SPAN_BYTES = {{ types.a.row_size(256) }}u;
const ALIGNED = {{ aligned }};  // whether every row starts on a quad
const RAGGED = {{ ragged }};  // whether a row ends inside a span
{% set row_loads = ((stage_superblocks * types.a.row_size(256) + (0 if aligned else 15) + 127) // 128) %}
{% set column_loads = (stage_superblocks * 21 + threads - 1) // threads %}
const ROW_PITCH = {{ row_loads * 8 + 2 }}u;  // in quads; the two spare ones start each row in other banks

{% if not direct %}
var<workgroup> staged_rows: array<u32, ROWS * ROW_PITCH * 4u>;
{% endif %}
var<workgroup> staged_column: array<vec4u, {{ column_loads }}u * THREADS>;
var<private> of_row: array<vec4u, {{ row_loads }}>;
var<private> of_column: array<vec4u, {{ column_loads }}>;

// Loads past the end of a row repeat its last quad. The column is loaded here too, because a later load
// would wait behind other threads' misses even when it hits the cache.
fn load_stage(row: u32, column: u32, span: u32, thread: u32) {
    let last = (row + params.a.ne.x / 32u / BLOCK_RUNS * BLOCK_SIZE - 1u) / 16u;
    {% call repeat("i", row_loads) %}
    of_row[i] = a[min((row + span * SPAN_BYTES) / 16u + {{ "thread % 8u * (SPAN_BYTES / 16u) + i" if direct else "thread % 8u + 8u * i" }}, last)];
    {% endcall %}
    {% call repeat("i", column_loads) %}
    of_column[i] = columns[column + min(span * SPAN_QUADS + thread + i * THREADS, params.subblocks * 3u - 1u)];
    {% endcall %}
}

fn keep_stage(thread: u32) {
{% if not direct %}
    {% call repeat("i", row_loads * 4) %}
    staged_rows[(thread / 8u * ROW_PITCH + thread % 8u + i / 4u * 8u) * 4u + i % 4u] = of_row[i / 4u][i % 4u];
    {% endcall %}
{% endif %}
    {% call repeat("i", column_loads) %}
    staged_column[thread + i * THREADS] = of_column[i];
    {% endcall %}
}

// A block of the thread's row, `bytes` into the stage.
fn staged_block(row: u32, bytes: u32, thread: u32) -> Block {
    let at = bytes + select(row % 16u, 0u, ALIGNED);
    return Block(true, thread / 8u * ROW_PITCH * 4u + at / 4u, select(at & (2u + BLOCK_SIZE % 2u), 0u, ALIGNED && SPAN_BYTES % 4u == 0u));
}

fn run(group: u32, thread: u32) {
    let ne = params.out.ne;
{% if single_column %}
    let index = vec4u(group * ROWS + thread / 8u, 0u, 0u, 0u);
    let column = 0u;
{% else %}
    // Columns go first, so that a row is read from memory once.
    let tile = unravel(group, vec4u(ne.y, ceil_div(ne.x, ROWS), ne.zw));
    let index = vec4u(tile.y * ROWS + thread / 8u, tile.xzw);
    let column = first_quad(index, ne);
{% endif %}
{% if "ids" in types %}
    if (!is_chosen(index.zw)) { return; }
{% endif %}
    let row = row_start(min(index, ne - 1u));
{% if "addend" in types %}
    let added = addend[address(params.addend, min(index, ne - 1u)) / 4u];
{% endif %}
    let runs = summed_runs();

    var sums = vec2f(from_bits(0u));
{% if not direct %}
    load_stage(row, column, 0u, thread);
{% endif %}
    for (var span = 0u; span * 8u < runs; span += STAGE_SPANS) {
{% if direct %}
        load_stage(row, column, span, thread);
{% endif %}
        keep_stage(thread);
        workgroupBarrier();
{% if not direct %}
        load_stage(row, column, span + STAGE_SPANS, thread);  // while this one is summed
{% endif %}
        sums = add_stage(sums, row, min(runs - span * 8u, STAGE_SPANS * 8u), thread);
        workgroupBarrier();
    }
    let total = row_total(sums, thread);
    if (thread % 8u == 0u && index.x < ne.x) {
        {% set finished = "exact_add(add_odd_block(index, %s), added)" if "addend" in types else "add_odd_block(index, %s)" %}
        // Stored in haste first, so that the usual way jumps over no code.
        in_haste = true;
        store(index, {{ finished % "total" }});
        in_haste = false;
        if (spoilt || is_nan(total)) {
            store(index, {{ finished % "whole_output(index)" }});
        }
    }
}
