// One output of a quantized product, for every input: the plain statement of the integer sums that go into
// block_order's floats. The tuned kernels fall back on it. `staged` is for quant/block.
{% set vec_dot = order.form == "vec_dot" %}
{{ binding("columns", "vec4u") }}
{{ binding("out", "f32") }}
{{ use("quant/block", staged=staged) }}
{{ use("ops/matmul/addressing") }}
{{ use("ops/matmul/columns") }}
{{ use("ops/matmul/block_order") }}
{{ use("ops/matmul/side_deltas" if vec_dot and kind.dot.second == "deltas" else "ops/matmul/side_mins") }}
{{ use("ops/chain") }}

const ODD_TAIL = {{ vec_dot and kind.dot.odd_tail }};  // whether blocks go in pairs, and an odd one to scalar code
const MOVES_SIGNS = {{ kind.activations == "q8_0" and kind.dot.moves_signs and not order.by_four and order.form != "amx" }};

const LANE_WORDS = 8u / LANES;  // a lane's share of a subblock's eight words of four codes

// The subblocks that go to the lanes.
fn summed_subblocks() -> u32 {
    return (params.a.ne.x / 32u) & ~u32(ODD_TAIL);
}

// What a term takes as `side`. Q8_1 brings its own, in the subblock's word of sums.
fn side_value(side: i32, sums_word: u32) -> f32 {
    return select(from_int(side), bitcast<f32>(sums_word), IS_Q8_1);
}

fn column_word(word: u32) -> u32 {
    return columns[word / 4u][word % 4u];
}

fn lane_dot(weights: u32, codes: u32) -> i32 {
    var w = unpack4xI8(weights);
    let y = unpack4xI8(codes);
    if (MOVES_SIGNS) {
        // The CPU moves each weight's sign onto its activation, and -128 has no opposite.
        w = select(w, abs(w), y == vec4i(-128));
    }
    return dot(w, y);
}

// Adds subblocks to one of the CPU's float lanes. It keeps no array, which would cost the tuned kernels registers.
fn add_to_lane(index: vec4u, lane: u32, first: u32, last: u32, start: vec2f) -> vec2f {
    let row = row_start(index);
    let column = first_quad(index, params.out.ne);
    var sums = start;
    var products = 0;
    var side = 0;
    for (var n = first * LANE_WORDS; n < min(last, summed_subblocks()) * LANE_WORDS; n++) {
        let subblock = n / LANE_WORDS;
        let word = lane + n % LANE_WORDS;
        let block = block_in_memory(row + subblock / BLOCK_SUBBLOCKS * BLOCK_SIZE);
        let in_block = subblock % BLOCK_SUBBLOCKS;
        let codes = column_word(codes_word(column, subblock, word));
        products += weight_factor(block, in_block, word / 4u) * lane_dot(product_codes(block, in_block, word), codes);
        side += side_of_lane(block, in_block, word, codes);
        if (LANES == 1u && word < 7u) {
            continue;
        }

        // What comes once for each subblock goes to one of the lanes.
        let sums_word = column_word(field_word(column, subblock, SUMS));
        let code_sums = unpack_sums(sums_word);
        products -= select(0, offset_share(block, in_block, code_sums), in_block % LANES == lane);
        side += select(0, side_of_subblock(block, in_block, code_sums), in_block * SIDE_LANES / 8u == lane);
        if ((subblock + 1u) % STEP == 0u) {
            let step_start = subblock + 1u - STEP;
            let dy = bitcast<f32>(column_word(field_word(column, step_start, SCALE)));
            let d = weight_scale(block);
            let term = exact_term(d, weight_min_scale(block), dy, from_int(products), side_value(side, sums_word));
            sums = exact_add_term(sums, term, step_start);
            products = 0;
            side = 0;
        }
    }
    return sums;
}

fn add_subblocks(index: vec4u, first: u32, last: u32, start: Lanes) -> Lanes {
    var sums = start;
    for (var lane = 0u; lane < LANES; lane++) {
        sums[lane] = add_to_lane(index, lane, first, last, sums[lane]);
    }
    return sums;
}

// The output, but for an odd block.
fn plain_total(index: vec4u) -> f32 {
    return exact_total(add_subblocks(index, 0u, summed_subblocks(), Lanes()));
}

// Adds the block that no pair took. Scalar code sums it whole, and moves no sign.
fn add_odd_block(index: vec4u, total: f32) -> f32 {
    let subblock = summed_subblocks();
    if (!ODD_TAIL || subblock * 32u == params.a.ne.x) {
        return total;
    }
    let block = block_in_memory(row_start(index) + subblock * BLOCK_SIZE);
    let column = first_quad(index, params.out.ne);
    var products = 0;
    for (var lane = 0u; lane < 8u; lane++) {
        products += dot4I8Packed(weight_codes(block, 0u, lane), column_word(codes_word(column, subblock, lane)));
    }
    let dy = bitcast<f32>(column_word(field_word(column, subblock, SCALE)));
    return chain_step(total, exact_mul(weight_scale(block), dy), from_int(products));
}
