// Unpacks quantized weights of any type into the panels that block_tiled reads. A thread takes one run.
// Its third quad holds the scale, the scale of the mins, and the two words of run_numbers.
{{ binding("rows", "vec4u") }}
{{ use("quant/block", staged=false) }}
{{ use("ops/matmul/columns") }}

fn signed_half(block: Block, part: u32, half: u32) -> vec4u {
    return vec4u({% for lane in range(4) %}minus(weight_codes(block, part, half * 4u + {{ lane }}u), OFFSET), {% endfor %});
}

// The halves' factors; or the factor and the min; or, where mins change in mid-run and there is no factor,
// what to multiply the sums of the first 16 and of all 32 activations by. Mins are floats.
fn run_numbers(block: Block, part: u32) -> vec2u {
    let factors = vec2i(weight_factor(block, part, 0u), weight_factor(block, part, 1u));
    let mins = vec2i(weight_min(block, part, 0u), weight_min(block, part, 1u));
{% if not kind.mins %}
    return bitcast<vec2u>(factors);
{% elif kind.halves %}
    return bitcast<vec2u>(vec2f(vec2i(mins.x - mins.y, mins.y)));
{% else %}
    return vec2u(bitcast<u32>(factors.x), bitcast<u32>(f32(mins.x)));
{% endif %}
}

fn run(group: u32, thread: u32) {
    let ne = params.a.ne;
    // A workgroup takes 8 runs of 32 rows. Four rows side by side write whole sectors.
    let tile = unravel(group, vec4u(params.subblocks / 8u, padded(ne.y) / 32u, ne.zw));
    let index = vec4u(0u, tile.y * 32u + thread / 32u * 4u + thread % 4u, tile.zw);
    let run = tile.x * 8u + thread / 4u % 8u;
    var quads = array<vec4u, 3>();
    if (index.y < ne.y && run < {{ "ne.x / 64u * 2u" if order.form == "vec_dot" and kind.dot.odd_tail else "ne.x / 32u" }}) {
        let block = block_in_memory(address(params.a, index) + run / BLOCK_RUNS * BLOCK_SIZE);
        let part = run % BLOCK_RUNS;
        let low = signed_half(block, part, 0u);
        let high = signed_half(block, part, 1u);
        let scales = vec2f(fast_weight_scale(block, all((low | high) == vec4u())), weight_min_scale(block));
        quads = array(low.yxwz, high.yxwz, vec4u(bitcast<vec2u>(scales), run_numbers(block, part)));
    }
    let first = first_quad(index, ne);
    {% for part in range(3) %}
    rows[quad_of(first, run, {{ part }}u)] = quads[{{ part }}];
    {% endfor %}
}
