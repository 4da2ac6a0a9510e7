// ggml_vec_dot_f32, the other float types' vec_dot, and tinyBLAS: a chain is a SIMD lane, and element k goes to lane
// k % lanes. In round i of the tree, a lane takes the one TREE[i] after it. LaneOrder in cpu/orders.py has the rest.
const TREE = array({{ lanes.tree | join("u, ") }}u);
const LEVELS = {{ lanes.tree | length }}u;
const SPARE_VECTOR = {{ lanes.spare_vector }}u;  // whole vectors after the last whole step go to this many lanes
const IN_PAIRS = {{ lanes.pairs }};  // whether a lane takes two neighbours at a time, the second first

fn chain_of(leaf: u32) -> u32 {
    return 0u {% for distance in lanes.tree %} + ((leaf >> {{ loop.index0 }}u) & 1u) * {{ distance }}u{% endfor %};
}

fn merges(leaf: u32) -> u32 {
    return countTrailingZeros(~leaf);
}

fn chains() -> u32 {
    return 1u << LEVELS;
}

fn chain_length(chain: u32) -> u32 {
    return params.steps + select(0u, params.spare_steps, chain < SPARE_VECTOR);
}

fn chain_k(chain: u32, step: u32) -> u32 {
    if (IN_PAIRS) {
        return (step / 2u * chains() + chain) * 2u + 1u - step % 2u;
    }
    let whole = min(step, params.steps);
    return whole * chains() + (step - whole) * SPARE_VECTOR + chain;
}

// Even an empty tail can turn -0 into +0.
fn tail_matters(sum: f32) -> bool {
    return params.tail < params.k || bitcast<u32>(sum) == SIGN;
}
