// A place is a row of one of the tiles that route.wgsl made. It stands for a row of an unsorted view, which has only
// the tokens from `params.first_token` on.
{{ binding("tiles") }}
{{ binding("tile_experts") }}
{{ binding("places") }}
{{ use("ops/experts/vacant") }}

struct Place {
    has_expert: bool,
    vacant: bool,
    in_view: bool,
    sorted: u32,  // its first word in `tiles`
    unsorted: u32,  // and in the view
}

fn place_of(number: u32, view: View) -> Place {
    let expert = tile_experts[params.tile_experts.start / 4u + number / params.tiles.ne.y];
    let row = places[params.places.start / 4u + number];
    let token = row / params.used - params.first_token;
    let start = address(view, vec4u(0u, row % params.used % view.ne.y, token, 0u)) / 4u;
    return Place(expert < params.experts, row == VACANT, row != VACANT && token < view.ne.z, number * view.ne.x, start);
}
