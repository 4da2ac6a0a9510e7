// Unpacks quantized weights of any type into the panels that block_tiled reads. ggml has no such step, and it rounds
// nothing. A thread takes one subblock, whose third quad holds d, dmin, and the two words of factors_and_mins.
{{ binding("rows", "vec4u") }}
{{ use("quant/block", staged=false) }}
{{ use("ops/matmul/columns") }}

fn signed_half(block: Block, in_block: u32, half: u32) -> vec4u {
    return vec4u(
        {% for lane in range(4) %}
        minus(weight_codes(block, in_block, half * 4u + {{ lane }}u), OFFSET),
        {% endfor %}
    );
}

// Without mins, the two halves' factors. With one min, the factor and the min. With a min for each half there is no
// factor, and these multiply the sums of the first 16 and of all 32 activations. Mins are stored as floats.
fn factors_and_mins(block: Block, in_block: u32) -> vec2u {
    let factors = vec2i(weight_factor(block, in_block, 0u), weight_factor(block, in_block, 1u));
    let mins = vec2i(weight_min(block, in_block, 0u), weight_min(block, in_block, 1u));
{% if not kind.mins %}
    return bitcast<vec2u>(factors);
{% elif kind.halves %}
    return bitcast<vec2u>(vec2f(vec2i(mins.x - mins.y, mins.y)));
{% else %}
    return vec2u(bitcast<u32>(factors.x), bitcast<u32>(f32(mins.x)));
{% endif %}
}

fn kernel(group: u32, thread: u32) {
    let ne = params.a.ne;
    // A workgroup takes 8 subblocks of 32 rows. Four rows side by side write whole 32-byte sectors.
    let tile = unravel(group, vec4u(params.subblocks / 8u, padded(ne.y) / 32u, ne.zw));
    let index = vec4u(0u, tile.y * 32u + thread / 32u * 4u + thread % 4u, tile.zw);
    let subblock = tile.x * 8u + thread / 4u % 8u;
    var quads = array<vec4u, 3>();
    {% set odd_tail = order.form == "vec_dot" and kind.dot.odd_tail %}
    if (index.y < ne.y && subblock < {{ "ne.x / 64u * 2u" if odd_tail else "ne.x / 32u" }}) {
        let block = block_in_memory(address(params.a, index) + subblock / BLOCK_SUBBLOCKS * BLOCK_SIZE);
        let in_block = subblock % BLOCK_SUBBLOCKS;
        let low = signed_half(block, in_block, 0u);
        let high = signed_half(block, in_block, 1u);
        let scales = vec2f(fast_weight_scale(block, all((low | high) == vec4u())), weight_min_scale(block));
        quads = array(low.yxwz, high.yxwz, vec4u(bitcast<vec2u>(scales), factors_and_mins(block, in_block)));
    }
    let first = first_quad(index, ne);
    {% for part in range(3) %}
    rows[quad_of(first, subblock, {{ part }}u)] = quads[{{ part }}];
    {% endfor %}
}
