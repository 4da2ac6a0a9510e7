// hsum_float_8, in the arithmetic `mode`: lane i takes lane i + 4, then i + 2, then i + 1.
// The tuned kernels have it `unrolled`, as NVIDIA would keep the loop, and so the lanes in memory.

fn {{ mode }}_add_lane(lanes: ptr<function, Lanes>, lane: u32, distance: u32, with_side: bool) {
    (*lanes)[lane].x = {{ mode }}_add((*lanes)[lane].x, (*lanes)[lane + distance].x);
    if (with_side && distance < SIDE_LANES) {
        (*lanes)[lane].y = {{ mode }}_add((*lanes)[lane].y, (*lanes)[lane + distance].y);
    }
}

fn {{ mode }}_tree(lanes: ptr<function, Lanes>, with_side: bool) -> vec2f {
{% if unrolled %}
    {% for distance in (4, 2, 1) %}
    {% for lane in range(distance) %}
    {{ mode }}_add_lane(lanes, {{ lane }}u, {{ distance }}u, with_side);
    {% endfor %}
    {% endfor %}
{% else %}
    for (var distance = LANES / 2u; distance > 0u; distance /= 2u) {
        for (var lane = 0u; lane < distance; lane++) {
            {{ mode }}_add_lane(lanes, lane, distance, with_side);
        }
    }
{% endif %}
    return (*lanes)[0];
}
