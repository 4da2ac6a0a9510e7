// ggml_compute_forward_conv_2d_dw: one chain over the taps that lie inside the image, row by row. It is fused,
// but for the taps of each row that the compiler vectorised.
{{ use("ops/conv/patches") }}
{{ use("ops/generate/per_element") }}
{{ use("view/load", view="a") }}
{{ use("ops/serial_sum") }}
const CHANNELS_FIRST = {{ channels_first }};
{% if "rounded" in scalars %}
fn add_tap(sum: f32, weight: f32, pixel: f32, x: u32) -> f32 {
    return add_product(sum, weight, pixel, x >= params.rounded);
}

// Some compilers add +0 for a vector's tap that is beside the image, which shows in a sum of -0.
fn skip_tap(sum: f32, place: vec4u, x: u32) -> f32 {
    let adds_zero = params.adds_zero != 0u && x < params.rounded && is_inside(vec4u(0u, place.yzw));
    return select(sum, from_bits(0u), adds_zero && magnitude(sum) == 0u);
}
{% else %}
fn add_tap(sum: f32, weight: f32, pixel: f32, x: u32) -> f32 { return exact_fma(weight, pixel, sum); }
fn skip_tap(sum: f32, place: vec4u, x: u32) -> f32 { return sum; }
{% endif %}

fn bits_at(index: vec4u) -> u32 {
    let channel = params.first_channel + select(index.y, index.x, CHANNELS_FIRST);
    let corner = corner_of(select(index.x, index.y, CHANNELS_FIRST), index.z);
    var sum = from_bits(0u);
    for (var y = 0u; y < axis_taps().y; y++) {
        for (var x = 0u; x < axis_taps().x; x++) {
            let place = corner + place_at(vec3u(x, y, 0u) * axis_dilation(), channel * params.channel_stride);
            if (is_inside(place)) {
                sum = add_tap(sum, a_load(address(params.a, vec4u(x, y, 0u, channel))), b_load(place.w), x);
            } else {
                sum = skip_tap(sum, place, x);
            }
        }
    }
    return bitcast<u32>(sum);
}
