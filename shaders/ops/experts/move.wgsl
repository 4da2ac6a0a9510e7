// For ggml_compute_forward_mul_mat_id: gathers its rows into the tiles that route.wgsl made, or scatters their products
// to the result. It only copies. A workgroup takes a place, which is a row of a tile.
// The unsorted view has only the tokens from `params.first_token` on.
{% set unsorted = "b" if gathers else "out" %}
{{ binding(unsorted) }}
{{ binding("tiles") }}
{{ binding("tile_experts") }}
{{ binding("places") }}
{{ use("ops/experts/vacant") }}
const GATHERS = {{ gathers }};

fn unsorted_view() -> View { return params.{{ unsorted }}; }
fn load_unsorted(word: u32) -> u32 { return {{ unsorted }}[word]; }
fn store_unsorted(word: u32, value: u32) { {{ unsorted }}[word] = value; }

fn kernel(group: u32, thread: u32) {
    let expert = tile_experts[params.tile_experts.start / 4u + group / params.tiles.ne.y];
    let row = places[params.places.start / 4u + group];
    let view = unsorted_view();
    let token = row / params.used - params.first_token;
    let here = row != VACANT && token < view.ne.z;
    let start = address(view, vec4u(0u, row % params.used % view.ne.y, token, 0u)) / 4u;
    let place = group * view.ne.x;
    // What was left in a vacant place might send the kernels down their slow paths.
    if (GATHERS && expert < params.experts && (here || row == VACANT)) {
        for (var i = thread; i < view.ne.x; i += THREADS) {
            tiles[place + i] = select(0u, load_unsorted(select(0u, start + i, here)), here);
        }
    }
    if (!GATHERS && here) {
        for (var i = thread; i < view.ne.x; i += THREADS) {
            store_unsorted(start + i, select(0u, tiles[place + i], expert < params.experts));
        }
    }
}
