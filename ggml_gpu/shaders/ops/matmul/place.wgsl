// Where an output's operands lie. An output's index is (row, column, batch, batch).

// The byte at which the output's row of a starts. Each matrix of a serves several batches in a row.
fn row_start(index: vec4u) -> u32 {
    let repeats = params.out.ne.zw / params.a.ne.zw;
    return address(params.a, vec4u(0u, index.x, index.zw / repeats));
}

fn store(index: vec4u, value: f32) {
    out[address(params.out, index) / 4u] = value;
}
