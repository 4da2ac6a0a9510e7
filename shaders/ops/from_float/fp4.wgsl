// best_index_mxfp4: the first of the 16 levels, which are twice E2M1's values, whose rounded error is least.

fn nearest_fp4(value: f32, scale: f32) -> u32 {
    var best = 0u;
    var least = 0.0;
    for (var code = 0u; code < no_unroll(16u); code++) {
        let level = i32((0xc8643210u >> (code % 8u * 4u)) & 15u);
        let error = absolute(exact_sub(exact_mul(from_int(select(level, -level, code >= 8u)), scale), value));
        if (code == 0u || greater(least, error)) {
            best = code;
            least = error;
        }
    }
    return best;
}
