// One output of a quantized product, in the plainest way and for every input. The fast kernels fall back on it.
{{ binding("columns", "vec4u") }}
{{ binding("out", "f32") }}
{% include "quant/block.wgsl" %}
{% include "ops/matmul/place.wgsl" %}
{% include "ops/matmul/columns.wgsl" %}
{% include "ops/matmul/block_order.wgsl" %}

{% set deltas = order.form == "vec_dot" and kind.dot.second == "deltas" %}
const ODD_TAIL = {{ (order.form == "vec_dot" and kind.dot.odd_tail) | lower }};

// The runs that go to the lanes.
fn summed_runs() -> u32 {
    return (params.a.ne.x / 32u) & ~u32(ODD_TAIL);
}

// A lane's codes, as they go into I.
fn product_codes(block: Block, run: u32, lane: u32) -> u32 {
    return {{ "weight_pattern" if deltas else "weight_codes" }}(block, run, lane);
}

// What a run adds to the J of lane run * SIDE_LANES / 8, given the sums of the activations' codes.
fn side_of_run(block: Block, run: u32, sums: vec2i) -> i32 {
{% if deltas and kind.dot.side_lanes == 1 %}
    return weight_factor(block, run, 0u) * weight_delta(block, run, 0u) * sums.x;
{% else %}
    return min_share(block, run, sums);
{% endif %}
}

// What a lane of a run adds to its own J.
fn side_of_lane(block: Block, run: u32, lane: u32, codes: u32) -> i32 {
{% if deltas and kind.dot.side_lanes == 8 %}
    return weight_factor(block, run, lane / 4u) * weight_delta(block, run, lane) * dot4I8Packed(0x01010101u, codes);
{% else %}
    return 0;
{% endif %}
}

// What a term takes as J. Q8_1 brings its own, in the step's word of sums.
fn side_value(side: i32, sums_word: u32) -> f32 {
    return {{ "bitcast<f32>(sums_word)" if kind.activations == "q8_1" else "from_int(side)" }};
}

fn column_word(word: u32) -> u32 {
    return columns[word / 4u][word % 4u];
}

fn lane_dot(weights: u32, codes: u32) -> i32 {
    var w = unpack4xI8(weights);
    let y = unpack4xI8(codes);
{% if kind.activations == "q8_0" and kind.dot.moves_signs and not order.by_four %}
    // The CPU moves each weight's sign onto its activation, and -128 has no opposite.
    w = select(w, abs(w), y == vec4i(-128));
{% endif %}
    return dot(w, y);
}

fn add_runs(index: vec4u, first: u32, last: u32, start: array<vec2f, LANES>) -> array<vec2f, LANES> {
    let row = row_start(index);
    let column = first_quad(index, params.out.ne);
    var sums = start;
    for (var step = first; step < min(last, summed_runs()); step += STEP) {
        let block = block_in_memory(row + step / BLOCK_RUNS * BLOCK_SIZE);
        var products = array<i32, LANES>();
        var sides = array<i32, LANES>();
        var sums_word = 0u;
        for (var run = step; run < step + STEP; run++) {
            let part = run % BLOCK_RUNS;
            for (var lane = 0u; lane < 8u; lane++) {
                let codes = column_word(codes_word(column, run, lane));
                products[lane % LANES] += weight_factor(block, part, lane / 4u) * lane_dot(product_codes(block, part, lane), codes);
                sides[lane % LANES] += side_of_lane(block, part, lane, codes);
            }
            sums_word = column_word(field_word(column, run, SUMS));
            products[part % LANES] -= offset_share(block, part, unpack_sums(sums_word));
            sides[part * SIDE_LANES / 8u] += side_of_run(block, part, unpack_sums(sums_word));
        }
        let dy = bitcast<f32>(column_word(field_word(column, step, SCALE)));
        for (var lane = 0u; lane < LANES; lane++) {
            let side = side_value(sides[lane], sums_word);
            let term = exact_term(weight_scale(block), weight_min_scale(block), dy, from_int(products[lane]), side);
            sums[lane] = exact_add_term(sums[lane], term, step);
        }
    }
    return sums;
}

// Adds the block that no pair took. Scalar code sums it whole, and moves no sign.
fn add_odd_block(index: vec4u, total: f32) -> f32 {
    let run = summed_runs();
    if (!ODD_TAIL || run * 32u == params.a.ne.x) {
        return total;
    }
    let block = block_in_memory(row_start(index) + run * BLOCK_SIZE);
    let column = first_quad(index, params.out.ne);
    var products = 0;
    for (var lane = 0u; lane < 8u; lane++) {
        products += dot4I8Packed(weight_codes(block, 0u, lane), column_word(codes_word(column, run, lane)));
    }
    let dy = bitcast<f32>(column_word(field_word(column, run, SCALE)));
    return exact_fma(exact_mul(weight_scale(block), dy), from_int(products), total);
}

// An output, given what fast arithmetic made of its summed runs. A NaN has them redone exactly.
fn finished(index: vec4u, fast: f32) -> f32 {
    var total = fast;
    if (is_nan(total)) {
        total = exact_total(add_runs(index, 0u, summed_runs(), array<vec2f, LANES>()));
    }
    return add_odd_block(index, total);
}
