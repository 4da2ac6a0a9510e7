// Any float order on a tile of 128 x 128 outputs. It sums one chain after another from float_pack's panels,
// and adds each to those before it as float_fold does. A thread holds 8 x 8 outputs.
{% from "repeat.wgsl" import repeat with context %}
{% include "ops/matmul/float_order.wgsl" %}
{% include "ops/matmul/tile.wgsl" %}
{{ binding("a_panels", "vec4f") }}
{{ binding("b_panels", "vec4f") }}

const DEPTH = {{ depth }}u;  // steps to a stage
const STAGE = DEPTH * 32u;  // quads to a stage
{% set loads = (depth * 32 + 255) // 256 %}

var<workgroup> a_stage: array<vec4f, STAGE>;
var<workgroup> b_stage: array<vec4f, STAGE>;

// Entry 2 * column + half holds four rows.
alias Sums = array<vec4f, 16>;

fn step4(x: vec4f, v: f32, sum: vec4f) -> vec4f {
    return vec4f(fast_step(x.x, v, sum.x), fast_step(x.y, v, sum.y), fast_step(x.z, v, sum.z), fast_step(x.w, v, sum.w));
}

fn add4(a: vec4f, b: vec4f) -> vec4f {
    return vec4f(fast_add(a.x, b.x), fast_add(a.y, b.y), fast_add(a.z, b.z), fast_add(a.w, b.w));
}

fn run(group: u32, thread: u32) {
    let tile = tile_of(group, vec2u(128u));
    let seat = seat_of(thread);
{% if "ids" in types %}
    if (!is_chosen(tile.first.zw)) { return; }
{% endif %}
    let stages = params.padded / DEPTH;
    let last_stage = chains() * stages - 1u;
    let a_start = tile.row_panel * (last_stage + 1u) * STAGE + thread % STAGE;
    let b_start = tile.column_panel * (last_stage + 1u) * STAGE + thread % STAGE;

    // The next stage is loaded while this one is summed.
    {% for i in range(loads) %}
    var a_next{{ i }} = a_panels[a_start + {{ i }}u * THREADS];
    var b_next{{ i }} = b_panels[b_start + {{ i }}u * THREADS];
    {% endfor %}
    var sums: Sums;
    var subtrees: array<Sums, LEVELS>;
    var count = 0u;
    for (var leaf = 0u; leaf < chains(); leaf++) {
        if (leaf > 0u) {
            subtrees[count] = sums;
            count++;
        }
        {% for i in range(16) %}
        sums[{{ i }}] = vec4f(from_bits(0u));
        {% endfor %}
        for (var stage = 0u; stage < stages; stage++) {
            let next = min(leaf * stages + stage + 1u, last_stage) * STAGE;
            {% for i in range(loads) %}
            a_stage[thread % STAGE + {{ i }}u * THREADS] = a_next{{ i }};
            b_stage[thread % STAGE + {{ i }}u * THREADS] = b_next{{ i }};
            {% endfor %}
            workgroupBarrier();
            {% for i in range(loads) %}
            a_next{{ i }} = a_panels[a_start + next + {{ i }}u * THREADS];
            b_next{{ i }} = b_panels[b_start + next + {{ i }}u * THREADS];
            {% endfor %}
            {% call repeat("step", depth) %}
            let x = array(a_stage[step * 32u + seat.x], a_stage[step * 32u + seat.x + 16u]);
            let v = array(b_stage[step * 32u + seat.y], b_stage[step * 32u + seat.y + 16u]);
            {% for i in range(16) %}
            sums[{{ i }}] = step4(x[{{ i % 2 }}], v[{{ i // 8 }}][{{ i // 2 % 4 }}], sums[{{ i }}]);
            {% endfor %}
            {% endcall %}
            workgroupBarrier();
        }
        for (var merge = merges(leaf); merge > 0u; merge--) {
            count--;
            {% for i in range(16) %}
            sums[{{ i }}] = add4(subtrees[count][{{ i }}], sums[{{ i }}]);
            {% endfor %}
        }
    }
    subtrees[count] = sums;  // indexing `sums` itself would move it out of registers
    for (var i = 0u; i < 64u; i++) {
        let row = 4u * seat.x + i % 4u + i / 4u % 2u * 64u;
        let column = 4u * seat.y + i / 8u % 4u + i / 32u * 64u;
        store_in_tile(tile, row, column, subtrees[count][i / 4u][i % 4u]);
    }
}
