// Reading patches in place from the images in "b". The parameters are those of ops/conv/patches.py.
// Coordinates are unsigned, so one comparison finds those that lie outside on either side.
{{ use("view/load", view="b") }}
const IS_3D = {{ volume }};

{% for name in ("size", "stride", "outputs", "taps", "step", "pad", "dilation") %}
fn axis_{{ name }}() -> vec3u {
    {% set flat = "0u" if name in ("pad", "stride") else "1u" %}
    return vec3u(params.{{ name }}0, params.{{ name }}1, {{ "params.%s2" % name if volume else flat }});
}
{% endfor %}

// A place is (x, y, z, byte). A patch's corner and a tap add up to the place of an element.
fn place_at(position: vec3u, byte: u32) -> vec4u {
    return vec4u(position, byte + dot(position, axis_stride()));
}

fn corner_of(pixel: u32, image: u32) -> vec4u {
    let outputs = axis_outputs();
    let row = pixel / outputs.x;
    let x = pixel % outputs.x;
    let position = vec3u(x, select(row, row % outputs.y, IS_3D), select(0u, row / outputs.y, IS_3D));
    return place_at(position * axis_step() - axis_pad(), params.b.start + image * params.image_stride);
}

// A tap is an element's place relative to its patch's corner. This is the kth.
fn tap_of(k: u32) -> vec4u {
    let taps = axis_taps();
    let row = k / taps.x;
    let plane = row / taps.y;
    let position = vec3u(k % taps.x, row % taps.y, plane % taps.z);
    return place_at(position * axis_dilation(), plane / taps.z * params.channel_stride);
}

// A tap that misses the image from every corner.
const NO_TAP = vec4u(SIGN, 0u, 0u, 0u);

fn is_inside(place: vec4u) -> bool {
    if (IS_3D) {
        return all(place.xyz < axis_size());
    }
    return all(place.xy < axis_size().xy);
}

fn element_at(place: vec4u) -> f32 {
    // Without a branch, so that many loads can be in flight.
    let inside = is_inside(place);
    return select(from_bits(0u), b_load(select(params.b.start, place.w, inside)), inside);
}
