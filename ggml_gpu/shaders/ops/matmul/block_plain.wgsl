// One output of a quantized product, in the plainest way and for every input. The fast kernels fall back on it.
{{ binding("columns", "vec4u") }}
{{ binding("out", "f32") }}
{% include "quant/block.wgsl" %}
{% include "ops/matmul/place.wgsl" %}
{% include "ops/matmul/columns.wgsl" %}
{% include "ops/matmul/block_order.wgsl" %}

fn column_word(word: u32) -> u32 {
    return columns[word / 4u][word % 4u];
}

fn lane_dot(weights: u32, codes: u32) -> i32 {
    var w = unpack4xI8(weights);
    let y = unpack4xI8(codes);
{% if kind.activations == "q8_0" and not order.by_four %}
    // The CPU moves each weight's sign onto its activation, and -128 has no opposite.
    w = select(w, abs(w), y == vec4i(-128));
{% endif %}
    return dot(w, y);
}

fn add_runs(index: vec4u, first: u32, last: u32, start: array<vec2f, LANES>) -> array<vec2f, LANES> {
    let row = row_start(index);
    let column = first_quad(index, params.out.ne);
    var sums = start;
    for (var step = first; step < last; step += STEP) {
        let block = block_in_memory(row + step / BLOCK_RUNS * BLOCK_SIZE);
        var products = array<i32, LANES>();
        var mins = array<i32, LANES>();
        for (var run = step; run < step + STEP; run++) {
            let part = run % BLOCK_RUNS;
            for (var lane = 0u; lane < 8u; lane++) {
                let codes = column_word(codes_word(column, run, lane));
                products[lane % LANES] += weight_factor(block, part, lane / 4u) * lane_dot(weight_codes(block, part, lane), codes);
            }
            let code_sums = unpack_sums(column_word(field_word(column, run, SUMS)));
            products[part % LANES] -= offset_share(block, part, code_sums);
            mins[part / 2u % LANES] += weight_min(block, part) * code_sums.x;
        }
        let dy = bitcast<f32>(column_word(field_word(column, step, SCALE)));
        for (var lane = 0u; lane < LANES; lane++) {
            let term = exact_term(weight_scale(block), weight_min_scale(block), dy, from_int(products[lane]), from_int(mins[lane]));
            sums[lane] = exact_add_term(sums[lane], term);
        }
    }
    return sums;
}

fn plain_product(index: vec4u) -> f32 {
    return exact_total(add_runs(index, 0u, params.a.ne.x / 32u, array<vec2f, LANES>()));
}
