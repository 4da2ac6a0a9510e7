// ggml_rope_cache_init and ggml_mrope_cache_init: the (cos, sin) of each pair and token, one to a thread.
// An angle starts as the position, and is multiplied by powf(freq_base, -2 / n_dims) once for each earlier pair.
{{ use("view/load", view="positions") }}
{{ use("view/load", view="factors") if "factors" in types else "" }}
{{ binding("table", "vec2f") }}
{{ use("libm/powf") }}
{{ use("libm/sincosf") }}
{% if yarn %}
{{ use("ops/rope/yarn") }}
{% endif %}

// Which of a token's four positions a pair takes, and how many pairs came since that angle started.
fn axis_and_steps(pair: u32) -> vec2u {
{% if sections %}
    let sizes = vec4u(params.section0, params.section1, params.section2, params.section3);
    let starts = vec4u(0u, sizes.x, sizes.x + sizes.y, sizes.x + sizes.y + sizes.z);
    let sector = pair % (starts.w + sizes.w);
    var axis = u32(sector >= starts.y) + u32(sector >= starts.z) + u32(sector >= starts.w);
    var steps = pair;
    if (params.interleaved != 0u) {
        axis = select(3u, sector % 3u, sector < 3u * sizes[sector % 3u]);
    }
    // In vision mode a section starts its angle anew, unless an empty one before it starts at the same pair.
    if (params.vision != 0u && (axis == 0u || sizes[max(axis, 1u) - 1u] != 0u)) {
        steps = sector - starts[axis];
    }
    return vec2u(axis, steps);
{% else %}
    return vec2u(0u, pair);
{% endif %}
}

fn run(group: u32, thread: u32) {
    let pairs = params.table.ne.x / 2u;
    let n = group * THREADS + thread;
    let token = n / pairs;
    let pair = n % pairs;
    if (token >= params.table.ne.y) {
        return;
    }
    let place = axis_and_steps(pair);
    let ratio = libm_powf(params.freq_base, exact_div(-2.0, from_int(i32(params.n_dims))));
    var angle = positions_load(address(params.positions, vec4u(token, place.x, 0u, 0u)));
    for (var step = 0u; step < place.y; step++) {
        angle = exact_mul(angle, ratio);
    }
{% if "factors" in types %}
    angle = exact_div(angle, factors_load(params.factors.start + pair * 4u));
{% endif %}
{% if yarn %}
    let turn = libm_sincosf(yarn_angle(angle, pair));
    let size = yarn_size();
{% else %}
    let turn = libm_sincosf(exact_mul(params.freq_scale, angle));
    let size = params.attn_factor;
{% endif %}
    let sine = exact_mul(turn.x, size);
    table[params.table.start / 8u + n] = vec2f(exact_mul(turn.y, size), {{ "negate(sine)" if back else "sine" }});
}
