// ggml_rope_cache_init and ggml_mrope_cache_init: the (cos, sin) of each pair and token, one to a thread.
// An angle starts as the position, and is multiplied by powf(freq_base, -2 / n_dims) once for each earlier pair.
{{ use("view/load", view="positions") }}
{{ use("view/optional", view="factors") }}
{{ binding("table", "vec2f") }}
{{ use("libm/powf") }}
{{ use("libm/sincosf") }}
const IS_BACKWARD = {{ back }};

{% if sections %}
{{ use("ops/rope/sections") }}
{% else %}
fn axis_and_steps(pair: u32) -> vec2u { return vec2u(0u, pair); }
{% endif %}

{% if yarn %}
{{ use("ops/rope/yarn") }}
{% else %}
fn scaled_angle(angle: f32, pair: u32) -> f32 { return exact_mul(params.freq_scale, angle); }
fn amplitude() -> f32 { return params.attn_factor; }
{% endif %}

fn kernel(group: u32, thread: u32) {
    let pairs = params.table.ne.x / 2u;
    let n = group * THREADS + thread;
    let token = n / pairs;
    let pair = n % pairs;
    if (token >= params.table.ne.y) {
        return;
    }
    let source = axis_and_steps(pair);
    let ratio = libm_powf(params.freq_base, exact_div(-2.0, from_int(i32(params.n_dims))));
    var angle = positions_load(address(params.positions, vec4u(token, source.x, 0u, 0u)));
    for (var step = 0u; step < source.y; step++) {
        angle = exact_mul(angle, ratio);
    }
    if (HAS_FACTORS) {
        angle = exact_div(angle, factors_load(factors_view().start + pair * 4u));
    }
    let sin_cos = libm_sincosf(scaled_angle(angle, pair));
    let scale = amplitude();
    let sine = exact_mul(sin_cos.x, scale);
    table[params.table.start / 8u + n] = vec2f(exact_mul(sin_cos.y, scale), select(sine, negate(sine), IS_BACKWARD));
}
