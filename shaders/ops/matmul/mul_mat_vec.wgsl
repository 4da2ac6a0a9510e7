// What the quantized products with few columns share. Eight threads take a row, and bring it through workgroup memory
// a stage at a time, together with that part of the column. With `direct`, each thread loads its own superblock of
// the row straight into registers. The kernel supplies `add_stage`, `row_total` and `staged_word`.
{{ use("ops/matmul/block_plain", staged=true) }}
{{ binding("addend", "f32") if "addend" in types else "" }}

const ROWS = THREADS / 8u;
const STAGE_SUPERBLOCKS = {{ stage_superblocks }}u;
const SUPERBLOCK_BYTES = {{ types.a.row_size(256) }}u;
const ALIGNED = {{ aligned }};  // whether every row starts on a quad
const RAGGED = {{ ragged }};  // whether a row ends inside a superblock
{% set row_loads = ((stage_superblocks * types.a.row_size(256) + (0 if aligned else 15) + 127) // 128) %}
{% set column_loads = (stage_superblocks * 21 + threads - 1) // threads %}
const ROW_PITCH = {{ row_loads * 8 + 2 }}u;  // in quads; the two spare ones start each row in other banks

{% if not direct %}
var<workgroup> staged_rows: array<u32, ROWS * ROW_PITCH * 4u>;
{% endif %}
var<workgroup> staged_column: array<vec4u, {{ column_loads }}u * THREADS>;
var<private> row_quads: array<vec4u, {{ row_loads }}>;
var<private> column_quads: array<vec4u, {{ column_loads }}>;

// Loads past the end of a row repeat its last quad. The column is loaded here too, because a later load
// would wait behind other threads' misses even when it hits the cache.
fn load_stage(row: u32, column: u32, superblock: u32, thread: u32) {
    let last = (row + params.a.ne.x / 32u / BLOCK_SUBBLOCKS * BLOCK_SIZE - 1u) / 16u;
    {% call repeat("i", row_loads) %}
    let first = (row + superblock * SUPERBLOCK_BYTES) / 16u;
    {% if direct %}
    row_quads[i] = a[min(first + thread % 8u * (SUPERBLOCK_BYTES / 16u) + i, last)];
    {% else %}
    row_quads[i] = a[min(first + thread % 8u + 8u * i, last)];
    {% endif %}
    {% endcall %}
    {% call repeat("i", column_loads) %}
    let quad = superblock * SUPERBLOCK_QUADS + thread + i * THREADS;
    column_quads[i] = columns[column + min(quad, params.subblocks * 3u - 1u)];
    {% endcall %}
}

// Moves what load_stage loaded to workgroup memory.
fn store_stage(thread: u32) {
{% if not direct %}
    {% call repeat("i", row_loads * 4) %}
    staged_rows[(thread / 8u * ROW_PITCH + thread % 8u + i / 4u * 8u) * 4u + i % 4u] = row_quads[i / 4u][i % 4u];
    {% endcall %}
{% endif %}
    {% call repeat("i", column_loads) %}
    staged_column[thread + i * THREADS] = column_quads[i];
    {% endcall %}
}

// A block of the thread's row, `bytes` into the stage.
fn staged_block(row: u32, bytes: u32, thread: u32) -> Block {
    let at = bytes + select(row % 16u, 0u, ALIGNED);
    let word = thread / 8u * ROW_PITCH * 4u + at / 4u;
    return Block(true, word, select(at & (2u + BLOCK_SIZE % 2u), 0u, ALIGNED && SUPERBLOCK_BYTES % 4u == 0u));
}

fn kernel(group: u32, thread: u32) {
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
    let subblocks = summed_subblocks();

    var sums = vec2f(from_bits(0u));
{% if not direct %}
    load_stage(row, column, 0u, thread);
{% endif %}
    for (var superblock = 0u; superblock * 8u < subblocks; superblock += STAGE_SUPERBLOCKS) {
{% if direct %}
        load_stage(row, column, superblock, thread);
{% endif %}
        store_stage(thread);
        workgroupBarrier();
{% if not direct %}
        load_stage(row, column, superblock + STAGE_SUPERBLOCKS, thread);  // while this one is summed
{% endif %}
        sums = add_stage(sums, row, min(subblocks - superblock * 8u, STAGE_SUPERBLOCKS * 8u), thread);
        workgroupBarrier();
    }
    let total = row_total(sums, thread);
    if (thread % 8u == 0u && index.x < ne.x) {
        {% set finished = "add_odd_block(index, %s)" %}
        {% set finished = "exact_add(" ~ finished ~ ", added)" if "addend" in types else finished %}
        // A speculative store comes first, so that the usual path jumps over no code.
        speculating = true;
        store(index, {{ finished % "total" }});
        speculating = false;
        if (needs_retry || is_nan(total)) {
            store(index, {{ finished % "plain_total(index)" }});
        }
    }
}
