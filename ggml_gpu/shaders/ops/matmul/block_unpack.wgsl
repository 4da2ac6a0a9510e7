// Unpacks quantized weights of any type into the panels that block_tiled reads. A thread takes one run.
// Its third quad holds the scale, the scale of the mins, the first half's factor, and the min or the second's.
{{ binding("rows", "vec4u") }}
{% include "quant/block.wgsl" %}
{% include "ops/matmul/columns.wgsl" %}

fn signed_half(block: Block, part: u32, half: u32) -> vec4u {
    return vec4u({% for lane in range(4) %}minus(weight_codes(block, part, half * 4u + {{ lane }}u), OFFSET), {% endfor %});
}

fn run(group: u32, thread: u32) {
    let ne = params.a.ne;
    // A workgroup takes 8 runs of 32 rows. Four rows side by side write whole sectors.
    let tile = unravel(group, vec4u(params.runs / 8u, ceil_div(ne.y, params.width) * params.width / 32u, ne.zw));
    let index = vec4u(0u, tile.y * 32u + thread / 32u * 4u + thread % 4u, tile.zw);
    let run = tile.x * 8u + thread / 4u % 8u;
    var quads = array<vec4u, 3>();
    if (index.y < ne.y && run < ne.x / 32u) {
        let block = block_in_memory(address(params.a, index) + run / BLOCK_RUNS * BLOCK_SIZE);
        let part = run % BLOCK_RUNS;
        let last = select(bitcast<u32>(weight_factor(block, part, 1u)), bitcast<u32>(f32(weight_min(block, part))), HAS_MINS);
        let scales = bitcast<vec2u>(vec2f(weight_scale(block), weight_min_scale(block)));
        quads = array(signed_half(block, part, 0u), signed_half(block, part, 1u), vec4u(scales, bitcast<u32>(weight_factor(block, part, 0u)), last));
    }
    let first = first_quad(index, ne);
    {% for part in range(3) %}
    rows[quad_of(first, run, {{ part }}u)] = quads[{{ part }}];
    {% endfor %}
}
