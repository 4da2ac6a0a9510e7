// What the tiled kernels share: which tile a workgroup takes, and which part of it a thread takes.
{{ use("ops/tile_position") }}
{% if "ids" in types %}
{{ use("ops/experts/choice") }}
{% endif %}
{{ binding("out", "f32") }}

struct Tile {
    first: vec4u,  // the index of its first output
    row_panel: u32,
    column_panel: u32,
}

// Columns go first, so that the workgroups that run together share the same few panels of rows.
fn tile_of(group: u32, size: vec2u) -> Tile {
    let ne = params.out.ne;
    let tiles = (ne.xy + size - 1u) / size;
    let at = unravel(group, vec4u(tiles.yx, ne.zw)).yxzw;
    let matrix = {{ "matrix_of(at.zw)" if "ids" in types else "at.zw / (ne.zw / vec2u(params.a_ne2, params.a_ne3))" }};
    return Tile(
        vec4u(at.xy * size, at.zw),
        (matrix.y * params.a_ne2 + matrix.x) * tiles.x + at.x,
        (at.w * ne.z + at.z) * tiles.y + at.y,
    );
}

fn store_in_tile(tile: Tile, row: u32, column: u32, value: f32) {
    let index = tile.first + vec4u(row, column, 0u, 0u);
    if (all(index.xy < params.out.ne.xy)) {
        out[address(params.out, index) / 4u] = value;
    }
}
