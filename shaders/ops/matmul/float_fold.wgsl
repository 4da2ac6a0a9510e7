// Adds an output's chains in float_order's tree, with a stack of finished subtrees. The kernel supplies `chain_sum`.
fn fold(output: u32, at: vec2u) -> f32 {
    return fold_subtree(output, at, 0u, chains());
}

fn fold_subtree(output: u32, at: vec2u, first: u32, leaves: u32) -> f32 {
    var subtrees: array<f32, LEVELS>;
    var count = 0u;
    var sum = 0.0;
    for (var leaf = 0u; leaf < leaves; leaf++) {
        if (leaf > 0u) {
            subtrees[count] = sum;
            count++;
        }
        sum = chain_sum(output, at, chain_of(first + leaf));
        for (var merge = merges(leaf); merge > 0u; merge--) {
            count--;
            sum = exact_add(subtrees[count], sum);
        }
    }
    return sum;
}
