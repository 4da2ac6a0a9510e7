// The nb01 < nb00 product of 2023's ggml_compute_forward_mul_mat_f32: a chain is a CPU thread, which takes
// `params.each` consecutive elements. They are added as ((t0 + t1) + t2) + ... A thread with none still adds its +0.
const LEVELS = 1u;

fn chains() -> u32 {
    return params.chains;
}

fn chain_length(chain: u32) -> u32 {
    return min(params.each, params.k - min(params.k, chain * params.each));
}

fn chain_k(chain: u32, step: u32) -> u32 {
    return chain * params.each + step;
}

fn chain_of(leaf: u32) -> u32 {
    return leaf;
}

fn merges(leaf: u32) -> u32 {
    return min(leaf, 1u);
}

fn tail_matters(sum: f32) -> bool {
    return false;
}
