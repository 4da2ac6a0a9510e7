// ggml_compute_forward_mul_mat for floats, in float_order's order, on a tile of 128 x 128 outputs. A thread holds
// 8 x 8. It sums one chain after another from float_pack's panels, and adds each to those before it as float_fold does.
// A convolution's patches have no panels: they are gathered from the image, a stage at a time.
{{ use("ops/matmul/float_order") }}
{{ use("ops/matmul/tile") }}
{{ use("ops/matmul/float_parts") }}
{{ binding("a_panels", "vec4f") }}
{% if patches %}
{{ use("ops/conv/gather") }}
{% else %}
{{ binding("b_panels", "vec4f") }}
{% endif %}

const DEPTH = {{ depth }}u;  // steps to a stage
const STAGE = DEPTH * 32u;  // quads to a stage
{% set loads = (depth * 32 + 255) // 256 %}

var<workgroup> a_stage: array<vec4f, STAGE>;
var<workgroup> b_stage: array<vec4f, STAGE>;

// Entry 2 * column + half holds four rows.
alias Sums = array<vec4f, 16>;

{% if patches %}
// A quad's four patches are 32 apart, so that neighbouring threads read neighbouring pixels.
fn column_of(quad: u32, part: u32) -> u32 { return quad + 32u * part; }

fn gathered(corners: array<vec4u, 4>, tap: vec4u) -> vec4f {
    return vec4f({% for i in range(4) %}guarded_element(corners[{{ i }}] + tap), {% endfor %});
}
{% else %}
fn column_of(quad: u32, part: u32) -> u32 { return 4u * quad + part; }
{% endif %}

fn kernel(group: u32, thread: u32) {
    let tile = tile_of(group / parts(), vec2u(128u));
    let position = tile_position(thread);
{% if "ids" in types %}
    if (!is_chosen(tile.first.zw)) { return; }
{% endif %}
    let stages = params.padded / DEPTH;
    let last_stage = leaves() * stages - 1u;
    let first_leaf = group % parts();
    let own = first_leaf * stages * STAGE + thread % STAGE;  // the thread's first quad in a panel
    let a_start = tile.row_panel * chains() * stages * STAGE + own;
{% if patches %}
    let corners = array(
        {% for i in range(4) %}
        corner_of(tile.first.y + column_of(thread % 32u, {{ i }}u), tile.first.z),
        {% endfor %}
    );
{% else %}
    let b_start = tile.column_panel * chains() * stages * STAGE + own;
{% endif %}

    // The next stage is loaded while this one is summed, and so are the taps of the one after it.
    {% for i in range(loads) %}
    var a_next{{ i }} = a_panels[a_start + {{ i }}u * THREADS];
    {% if patches %}
    var b_next{{ i }} = gathered(corners, taps[(own + {{ i }}u * THREADS) / 32u]);
    var tap{{ i }} = taps[(own + min(1u, last_stage) * STAGE + {{ i }}u * THREADS) / 32u];
    {% else %}
    var b_next{{ i }} = b_panels[b_start + {{ i }}u * THREADS];
    {% endif %}
    {% endfor %}
    var sums: Sums;
    var subtrees: array<Sums, LEVELS>;
    var count = 0u;
    for (var leaf = 0u; leaf < leaves(); leaf++) {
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
            {% if patches %}
            b_next{{ i }} = gathered(corners, tap{{ i }});
            tap{{ i }} = taps[(own + min(next + STAGE, last_stage * STAGE) + {{ i }}u * THREADS) / 32u];
            {% else %}
            b_next{{ i }} = b_panels[b_start + next + {{ i }}u * THREADS];
            {% endif %}
            {% endfor %}
            {% call repeat("step", depth) %}
            let x = array(a_stage[step * 32u + position.x], a_stage[step * 32u + position.x + 16u]);
            let v = array(b_stage[step * 32u + position.y], b_stage[step * 32u + position.y + 16u]);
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
        let row = 4u * position.x + i % 4u + i / 4u % 2u * 64u;
        let column = column_of(position.y + i / 32u * 16u, i / 8u % 4u);
        store_part(tile.first + vec4u(row, column, 0u, 0u), first_leaf, subtrees[count][i / 4u][i % 4u]);
    }
}
