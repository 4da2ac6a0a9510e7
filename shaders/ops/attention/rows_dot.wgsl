// ggml_vec_dot_f16_f32 for rows_fast, by one thread, on a staged key of whole vectors.
// Element i goes by fma to lane i % LANES, but spare vectors go to the first lanes; then comes the lanes' tree.
{{ use("ops/attention/quads") }}
{{ binding("q", "vec4f") }}
{{ binding("k", "vec4u") }}
{% set steps = key_size // order.lanes %}

const LANES = {{ order.lanes }}u;
const WHOLE = {{ steps * order.lanes }}u;  // elements in whole steps
const SPARE_VECTOR = {{ order.spare_vector }}u;
const Q_QUADS = 2u * K_QUADS;

var<workgroup> queries: array<vec4f, HEADS * Q_QUADS>;

fn query_quad(row: vec3u, head: u32, quad: u32) -> vec4f {
    return q[address(params.q, vec4u(0u, row.x, row.y + head, row.z)) / 16u + quad];
}

fn stage_queries(row: vec3u, thread: u32) {
    for (var item = thread; item < HEADS * Q_QUADS; item += THREADS) {
        queries[item] = guarded_query(query_quad(row, item / Q_QUADS, item % Q_QUADS));
    }
}

fn stage_key_quad(item: u32, quad: vec4u) {
    if (item < BLOCK * K_QUADS) {
        stage[item / K_QUADS * K_PITCH + item % K_QUADS] = quad;
    }
}

fn lane_of(element: u32) -> u32 {
    return select(element % SPARE_VECTOR, element % LANES, element < WHOLE);
}

fn exact_dot(row: vec3u, head: u32, key: u32) -> f32 {
    var lanes = array<f32, LANES>();
    for (var i = 0u; i < 8u * K_QUADS; i++) {
        let element = from_half(stage[key * K_PITCH + i / 8u][i / 2u % 4u] >> (i % 2u * 16u));
        lanes[lane_of(i)] = exact_fma(element, query_quad(row, head, i / 4u)[i % 4u], lanes[lane_of(i)]);
    }
    var tree = array({{ order.tree | join("u, ") }}u);
    var spent = 0u;  // the distances so far; a lane with any of these bits has been added to another
    for (var level = 0u; level < {{ order.tree | length }}u; level++) {
        spent |= tree[level];
        for (var lane = 0u; lane < LANES; lane = ((lane | spent) + 1u) & ~spent) {
            lanes[lane] = exact_add(lanes[lane], lanes[lane + tree[level]]);
        }
    }
    return lanes[0];
}

{# Adds a quad of the key, which is eight elements, to eight lanes. #}
{% macro add_quad(quad, lane) %}
{
    let halves = stage[key * K_PITCH + {{ quad }}];
    let at = head * Q_QUADS + 2u * ({{ quad }});
    lanes[{{ lane // 4 }}] = fma4(from_halves(halves.xy), queries[at], lanes[{{ lane // 4 }}]);
    lanes[{{ lane // 4 + 1 }}] = fma4(from_halves(halves.zw), queries[at + 1u], lanes[{{ lane // 4 + 1 }}]);
}
{% endmacro %}

{# The sum that a lane holds after `levels` rounds of the tree. #}
{% macro subtree(lane, levels) -%}
{% if levels %}fast_add({{ subtree(lane, levels - 1) }}, {{ subtree(lane + order.tree[levels - 1], levels - 1) }})
{%- else %}hold(lanes[{{ lane // 4 }}][{{ lane % 4 }}]){% endif %}
{%- endmacro %}

fn staged_dot(row: vec3u, head: u32, key: u32) -> f32 {
    var lanes = array<vec4f, LANES / 4u>({{ "vec4f(from_bits(0u)), " * (order.lanes // 4) }});
    for (var step = 0u; step < no_unroll({{ steps }}u); step++) {
    {% for lane in range(0, order.lanes, 8) %}
    {{ add_quad("step * (LANES / 8u) + %du" % (lane // 8), lane) }}
    {% endfor %}
    }
    {% for element in range(steps * order.lanes, key_size, 8) %}
    {{ add_quad("%du" % (element // 8), element % order.spare_vector) }}
    {% endfor %}
    let dot = {{ subtree(0, order.tree | length) }};
    if (takes_slow_path(FLUSHES && is_nan(dot))) {
        return exact_dot(row, head, key);
    }
    return dot;
}
