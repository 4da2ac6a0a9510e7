// Chooses the order of a float product. In every order an output is several chains of steps, each from +0, which are
// then added up as the leaves of a tree. The order's file defines
//   chains(), chain_length(chain)   how many chains there are, and the steps of each
//   chain_k(chain, step)            the element of the rows that a step takes
//   chain_of(leaf), merges(leaf)    the chain at a leaf, and how many of the latest subtrees then join it
//   LEVELS                          the most subtrees that wait at once
//   tail_matters(sum)               whether add_tail could change a sum
{% set dpbf16ps = true if lanes and lanes.pairs else false %}
{{ use("ops/matmul/orders/float_lanes" if lanes else "ops/matmul/orders/float_threads") }}
{% if dpbf16ps %}
{{ use("ops/matmul/orders/step_dpbf16ps") }}
{% else %}
{{ use("ops/matmul/orders/step", with_fast_copy=true) }}
{% endif %}

// Whether fast steps can differ from exact ones, as they do where either the adapter or the CPU flushes.
const GUARDED = FLUSHES || {{ dpbf16ps }};

// As poison_below, but for either's flushing.
fn guarded(x: f32, exponent: i32) -> f32 {
    return select(x, from_bits(QUIET_NAN), GUARDED && is_below(x, exponent));
}
