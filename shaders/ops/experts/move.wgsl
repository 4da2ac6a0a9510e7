// Gathers the rows of a mul_mat_id into the tiles that route.wgsl made, or scatters their products to the result.
// A workgroup takes a place. The unsorted view has only the tokens from `params.first_token` on.
{% set unsorted = "b" if gathers else "out" %}
{{ binding(unsorted) }}
{{ binding("tiles") }}
{{ binding("tile_experts") }}
{{ binding("places") }}
{{ use("ops/experts/vacant") }}

fn run(group: u32, thread: u32) {
    let expert = tile_experts[params.tile_experts.start / 4u + group / params.tiles.ne.y];
    let row = places[params.places.start / 4u + group];
    let view = params.{{ unsorted }};
    let token = row / params.used - params.first_token;
    let here = row != VACANT && token < view.ne.z;
    let start = address(view, vec4u(0u, row % params.used % view.ne.y, token, 0u)) / 4u;
    let place = group * view.ne.x;
{% if gathers %}
    // What was left in a vacant place might send the kernels down their slow ways.
    if (expert < params.experts && (here || row == VACANT)) {
        for (var i = thread; i < view.ne.x; i += THREADS) {
            tiles[place + i] = select(0u, b[select(0u, start + i, here)], here);
        }
    }
{% else %}
    if (here) {
        for (var i = thread; i < view.ne.x; i += THREADS) {
            out[start + i] = select(0u, tiles[place + i], expert < params.experts);
        }
    }
{% endif %}
}
