// ggml_vec_dot_f32, the other float types' vec_dot, and tinyBLAS: a thread sums each SIMD lane as one chain,
// and then come the lanes' tree and the tail.
{{ use("ops/matmul/float_sums") }}
{{ use("ops/matmul/epilogue") }}

var<workgroup> lane_sums: array<f32, THREADS>;

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    let lane = thread % chains();
    // Columns go first, so that a row is read from memory once.
    let wanted = unravel((group * THREADS + thread) / chains(), ne.yxzw).yxzw;
    let index = min(wanted, ne - 1u);
    let at = operands_of(index);
    var sum = guarded_steps(at, lane, 0u, chain_length(lane), from_bits(0u));
    var tree = TREE;
    for (var level = 0u; level < LEVELS; level++) {
        lane_sums[thread] = sum;
        workgroupBarrier();
        sum = exact_add(sum, lane_sums[thread ^ tree[level]]);
        workgroupBarrier();
    }
    if (lane == 0u && wanted.w < ne.w) {
        finish(index, add_tail(at, sum));
    }
}
