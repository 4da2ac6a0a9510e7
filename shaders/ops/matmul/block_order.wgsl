// The float steps of a quantized product. With the weights' scales d and dmin and the activations' scale dy:
//   tinyblas  eight lanes: sum = fma(d*dy, I, sum); then tree(sum)
//   vec_dot   the same times the type's unit, and its second sum:
//               mins    side = fma(-dy*dmin, J, side); then tree(sum) + tree(side). Q2_K adds them to sum, before I.
//                       With Q8_1 activations side = fma(dmin, s, side), s being their own scaled sum.
//               deltas  side = fma(d*dy, J, side); then tree(sum) + unit * tree(side)
//               turns   odd blocks go to side; then tree(sum + side)
//               block   side = fma(dy, I, side) through a block, and at its end sum = fma(d, side, sum)
//   repack    one lane: sum = fma(d*dy, I, sum) and side = fma(dy*dmin, J, side); then sum - side
//   tiled     one lane: sum = fma(fma(-dmin, J, (unit*d)*I), dy, sum)
// I is the exact integer sum of a step's products, and J that of its mins or deltas times the activations' codes.
{% set second = {"vec_dot": kind.dot.second, "repack": "mins" if kind.mins else none}.get(order.form) %}

const LANES = {{ order.lanes }}u;
const SIDE_LANES = {{ [order.lanes, kind.dot.side_lanes] | min }}u;  // that share a step's J
const STEP = {{ order.step }}u;  // runs to a float step

{% for mode in ("fast", "exact") %}
{% set times = "fast_factor" if mode == "fast" else "exact_mul" %}
// A step's two products, as pairs of factors. Making a term is parallel work; only adding it is serial.
fn {{ mode }}_term(d: f32, dmin: f32, dy: f32, products: f32, side: f32) -> vec4f {
{% if order.form == "tiled" %}
    var block = {{ times }}({{ "d" if kind.unit == 1 else "fast_mul(d, %s)" % kind.unit }}, products);
    if (HAS_MINS) {
        block = {{ mode }}_fma(negate(dmin), side, block);
    }
    return vec4f(block, dy, 0.0, 0.0);
{% elif second == "block" %}
    return vec4f(dy, products, d, 0.0);
{% elif kind.activations == "q8_1" %}
    return vec4f({{ times }}(d, dy), products, dmin, side);
{% elif second == "deltas" %}
    return vec4f({{ times }}(d, dy), products, {{ times }}(d, dy), side);
{% else %}
    let min_scale = {{ times }}({{ "negate(dy)" if order.form == "vec_dot" else "dy" }}, dmin);
    return vec4f({{ times }}(d, dy), products, min_scale, side);
{% endif %}
}

// `sums` is (sum, side). Only the low two bits of the step's first `run` matter.
fn {{ mode }}_add_term(sums: vec2f, term: vec4f, run: u32) -> vec2f {
{% if second == "turns" %}
    let odd = run / BLOCK_RUNS % 2u == 1u;
    let next = {{ mode }}_fma(term.x, term.y, select(sums.x, sums.y, odd));
    return select(vec2f(next, sums.y), vec2f(sums.x, next), odd);
{% elif second == "block" %}
    let block = {{ mode }}_fma(term.x, term.y, sums.y);
    if ((run + 1u) % BLOCK_RUNS != 0u) {
        return vec2f(sums.x, block);
    }
    return vec2f({{ mode }}_fma(term.z, block, sums.x), from_bits(0u));
{% elif second %}
    return vec2f({{ mode }}_fma(term.x, term.y, sums.x), {{ mode }}_fma(term.z, term.w, sums.y));
{% elif kind.mins and order.form == "vec_dot" %}
    return vec2f({{ mode }}_fma(term.x, term.y, {{ mode }}_fma(term.z, term.w, sums.x)), sums.y);
{% else %}
    return vec2f({{ mode }}_fma(term.x, term.y, sums.x), sums.y);
{% endif %}
}

fn {{ mode }}_total(lane_sums: array<vec2f, LANES>) -> f32 {
    var lanes = lane_sums;
{% if second == "turns" %}
    for (var lane = 0u; lane < LANES; lane++) {
        lanes[lane].x = {{ mode }}_add(lanes[lane].x, lanes[lane].y);
    }
{% endif %}
{% macro add_lanes(lane, distance) %}
    lanes[{{ lane }}].x = {{ mode }}_add(lanes[{{ lane }}].x, lanes[{{ lane }} + {{ distance }}].x);
    if ({{ second in ("mins", "deltas") }} && {{ distance }} < SIDE_LANES) {
        lanes[{{ lane }}].y = {{ mode }}_add(lanes[{{ lane }}].y, lanes[{{ lane }} + {{ distance }}].y);
    }
{% endmacro %}
{% if mode == "fast" and unroll %}
    // Written out, as NVIDIA would keep the loop, and the lanes in memory.
    {% for distance in (4, 2, 1) if distance < order.lanes %}
    {% for lane in range(distance) %}
    {{ add_lanes(lane, distance) }}
    {% endfor %}
    {% endfor %}
{% else %}
    for (var distance = LANES / 2u; distance > 0u; distance /= 2u) {
        for (var lane = 0u; lane < distance; lane++) {
            {{ add_lanes("lane", "distance") }}
        }
    }
{% endif %}
    let sums = lanes[0];
{% if second == "mins" %}
    return {{ mode }}_add(sums.x, {{ "sums.y" if order.form == "vec_dot" else "negate(sums.y)" }});
{% elif second == "deltas" and kind.dot.fuses_deltas %}
    return {{ mode }}_fma({{ kind.unit }}, sums.y, sums.x);
{% elif second == "deltas" %}
    return {{ mode }}_add(sums.x, {{ mode }}_mul({{ kind.unit }}, sums.y));
{% elif order.form == "vec_dot" and kind.unit != 1 %}
    return {{ mode }}_mul({{ kind.unit }}, sums.x);
{% else %}
    return sums.x;
{% endif %}
}
{% endfor %}
