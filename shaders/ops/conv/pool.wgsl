// ggml_compute_forward_pool_1d and pool_2d: the window's elements that lie inside the image, row by row.
{{ use("ops/conv/patches") }}
{{ use("ops/generate/per_element") }}
const IS_MAX = {{ pool == "max" }};  // or else the average

const LOWEST = 0xff7fffffu;  // -FLT_MAX

fn bits_at(index: vec4u) -> u32 {
    let corner = corner_of(index.x, index.z);
    let first = max(-vec2i(corner.xy), vec2i());
    let end = min(vec2i(axis_size().xy - corner.xy), vec2i(axis_taps().xy));
    var result = from_bits(select(0u, LOWEST, IS_MAX));
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let value = b_load(corner.w + dot(vec2u(vec2i(x, y)), axis_stride().xy));
            if (IS_MAX) {
                result = x86_max(result, value);
            } else {
                result = exact_add(result, value);
            }
        }
    }
    if (!IS_MAX) {
        // pool_2d counts the padding, and pool_1d does not.
        result = exact_div(result, from_int(select(max(end.x - first.x, 1), i32(params.area), params.area > 0u)));
    }
    return bitcast<u32>(result);
}
