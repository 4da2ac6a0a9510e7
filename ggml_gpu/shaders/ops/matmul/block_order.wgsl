// The float steps of a quantized product. With the weights' scales d and dmin and the activations' scale dy:
//   vec_dot  eight lanes: sum = fma(d*dy, I, sum) and mins = fma(-dy*dmin, J, mins); then tree(sum) + tree(mins)
//   repack   one lane:    sum = fma(d*dy, I, sum) and mins = fma(dy*dmin, J, mins);  then sum - mins
//   tiled    one lane:    sum = fma(fma(-dmin, J, d*I), dy, sum)
// I is the exact integer sum of a step's products, and J that of its mins times the activations' codes.

const LANES = {{ order.lanes }}u;
const STEP = {{ order.step }}u;  // runs to a float step
const KEEPS_MINS = HAS_MINS && {{ (order.form != "tiled") | lower }};

{% for mode in ("fast", "exact") %}
// A step's two products, as pairs of factors. Making a term is parallel work; only adding it is serial.
fn {{ mode }}_term(d: f32, dmin: f32, dy: f32, products: f32, mins: f32) -> vec4f {
{% if order.form == "tiled" %}
    var block = {{ mode }}_mul(d, products);
    if (HAS_MINS) {
        block = {{ mode }}_fma(negate(dmin), mins, block);
    }
    return vec4f(block, dy, 0.0, 0.0);
{% else %}
    let min_scale = {{ mode }}_mul({{ "negate(dy)" if order.form == "vec_dot" else "dy" }}, dmin);
    return vec4f({{ mode }}_mul(d, dy), products, min_scale, mins);
{% endif %}
}

fn {{ mode }}_add_term(sums: vec2f, term: vec4f) -> vec2f {
    var next = vec2f({{ mode }}_fma(term.x, term.y, sums.x), sums.y);
    if (KEEPS_MINS) {
        next.y = {{ mode }}_fma(term.z, term.w, sums.y);
    }
    return next;
}

fn {{ mode }}_total(lane_sums: array<vec2f, LANES>) -> f32 {
    var lanes = lane_sums;
    for (var distance = LANES / 2u; distance > 0u; distance /= 2u) {
        for (var lane = 0u; lane < distance; lane++) {
            lanes[lane].x = {{ mode }}_add(lanes[lane].x, lanes[lane + distance].x);
            // Only four lanes hold mins.
            if (KEEPS_MINS && distance < 4u) {
                lanes[lane].y = {{ mode }}_add(lanes[lane].y, lanes[lane + distance].y);
            }
        }
    }
    if (KEEPS_MINS) {
        return {{ mode }}_add(lanes[0].x, {{ "lanes[0].y" if order.form == "vec_dot" else "negate(lanes[0].y)" }});
    }
    return lanes[0].x;
}
{% endfor %}
