// Adds an output's chains in the CPU's order. The including kernel supplies `chain_sum`.
fn fold(output: u32, at: vec2u) -> f32 {
    var subtrees: array<f32, LEVELS>;
    var count = 0u;
    var sum = 0.0;
    for (var leaf = 0u; leaf < chains(); leaf++) {
        if (leaf > 0u) {
            subtrees[count] = sum;
            count++;
        }
        sum = chain_sum(output, at, chain_of(leaf));
        for (var merge = merges(leaf); merge > 0u; merge--) {
            count--;
            sum = exact_add(subtrees[count], sum);
        }
    }
    return sum;
}
