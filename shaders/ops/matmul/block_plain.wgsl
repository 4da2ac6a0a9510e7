// One output of a quantized product, in the plainest way and for every input. The fast kernels fall back on it.
{{ binding("columns", "vec4u") }}
{{ binding("out", "f32") }}
{{ use("quant/block", staged=staged) }}
{{ use("ops/matmul/place") }}
{{ use("ops/matmul/columns") }}
{{ use("ops/matmul/block_order") }}
{{ use("ops/chain") }}

{% set deltas = order.form == "vec_dot" and kind.dot.second == "deltas" %}
const ODD_TAIL = {{ order.form == "vec_dot" and kind.dot.odd_tail }};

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

// One of the CPU's float lanes. It keeps no array, as the fast kernels would pay for one in registers.
fn lane_through(index: vec4u, lane: u32, first: u32, last: u32, start: vec2f) -> vec2f {
    let row = row_start(index);
    let column = first_quad(index, params.out.ne);
    var sums = start;
    var products = 0;
    var side = 0;
    // A turn takes four elements. With one lane, a run has eight turns.
    for (var turn = first * (8u / LANES); turn < min(last, summed_runs()) * (8u / LANES); turn++) {
        let run = turn / (8u / LANES);
        let four = lane + turn % (8u / LANES);
        let block = block_in_memory(row + run / BLOCK_RUNS * BLOCK_SIZE);
        let part = run % BLOCK_RUNS;
        let codes = column_word(codes_word(column, run, four));
        products += weight_factor(block, part, four / 4u) * lane_dot(product_codes(block, part, four), codes);
        side += side_of_lane(block, part, four, codes);
        if (LANES == 1u && four < 7u) {
            continue;
        }
        let sums_word = column_word(field_word(column, run, SUMS));
        products -= select(0, offset_share(block, part, unpack_sums(sums_word)), part % LANES == lane);
        side += select(0, side_of_run(block, part, unpack_sums(sums_word)), part * SIDE_LANES / 8u == lane);
        if ((run + 1u) % STEP == 0u) {
            let step = run + 1u - STEP;
            let dy = bitcast<f32>(column_word(field_word(column, step, SCALE)));
            let term = exact_term(weight_scale(block), weight_min_scale(block), dy, from_int(products), side_value(side, sums_word));
            sums = exact_add_term(sums, term, step);
            products = 0;
            side = 0;
        }
    }
    return sums;
}

fn add_runs(index: vec4u, first: u32, last: u32, start: array<vec2f, LANES>) -> array<vec2f, LANES> {
    var sums = start;
    for (var lane = 0u; lane < LANES; lane++) {
        sums[lane] = lane_through(index, lane, first, last, sums[lane]);
    }
    return sums;
}

fn whole_output(index: vec4u) -> f32 {
    return exact_total(add_runs(index, 0u, summed_runs(), array<vec2f, LANES>()));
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
    return chain_step(total, exact_mul(weight_scale(block), dy), from_int(products));
}
