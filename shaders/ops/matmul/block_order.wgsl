// Chooses the order of a quantized product's floats. In every order, the CPU sums a step of STEP subblocks as
// integers, which is exact, and then adds that to the floats of each of its LANES lanes.
//
//   d, dmin    the weights' scale, and the scale of their mins
//   dy         the activations' scale
//   products   the step's integer sum of weights times activations
//   side       the same for the weights' mins or deltas
//   sums       a lane's two accumulators: x is the main one, and y is the side sum, if the order has one
//
// Each file in orders/ defines three functions, and the tuned kernels call their fast_ copies:
//   exact_term       the operands of a step's fmas. Terms can be made in parallel.
//   exact_add_term   adds a term to a lane, which is serial. Only the low two bits of its first subblock matter.
//   exact_total      the result, from all the lanes
{% set side_sums = {"mins": "mins", "deltas": "deltas", "turns": "alternating", "block": "q1_0"} %}
{% if order.form in ("repack", "tiled", "amx") %}
{% set file = order.form %}
{% elif order.form == "tinyblas" or not (kind.dot.second or kind.mins) %}
{% set file = "vec_dot" %}
{% elif kind.activations == "q8_1" %}
{% set file = "vec_dot_q8_1" %}
{% else %}
{% set file = "vec_dot_" ~ side_sums.get(kind.dot.second, "q2_k") %}
{% endif %}
{{ use("ops/matmul/orders/" ~ file, with_fast_copy=true) }}
{% if order.lanes > 1 %}
{{ use("ops/matmul/lane_tree", mode="exact", unrolled=false) }}
{{ use("ops/matmul/lane_tree", mode="fast", unrolled=unroll) }}
{% endif %}

const LANES = {{ order.lanes }}u;
const SIDE_LANES = {{ [order.lanes, kind.dot.side_lanes] | min }}u;  // over which a step's `side` is spread
const STEP = {{ order.step }}u;
const IS_Q8_1 = {{ kind.activations == "q8_1" }};
const FUSES_DELTAS = {{ kind.dot.fuses_deltas }};

alias Lanes = array<vec2f, LANES>;
