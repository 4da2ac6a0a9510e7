// ggml_compute_forward_conv_2d_dw: one chain of fma over the taps that lie inside the image, row by row.
{{ use("ops/conv/patches") }}
{{ use("ops/generate/per_element") }}
{{ use("view/load", view="a") }}
const CHANNELS_FIRST = {{ channels_first }};

fn bits_at(index: vec4u) -> u32 {
    let channel = params.first_channel + select(index.y, index.x, CHANNELS_FIRST);
    let corner = corner_of(select(index.x, index.y, CHANNELS_FIRST), index.z);
    var sum = from_bits(0u);
    for (var y = 0u; y < axis_taps().y; y++) {
        for (var x = 0u; x < axis_taps().x; x++) {
            let place = corner + place_at(vec3u(x, y, 0u) * axis_dilation(), channel * params.channel_stride);
            if (is_inside(place)) {
                sum = exact_fma(a_load(address(params.a, vec4u(x, y, 0u, channel))), b_load(place.w), sum);
            }
        }
    }
    return bitcast<u32>(sum);
}
