// Lays one operand out for float_tiled, as panels of [leaf][step][128 rows] in f32. ggml has no such step, beyond
// converting b to the type of its vec_dot.
// Chains are padded with -0 times +0, which changes no sum. Values too small for fast arithmetic become NaN.
{{ use("ops/matmul/float_order") }}
{{ use("ops/matmul/float_operands") }}
{{ binding("panels", "f32") }}

const PADDING = {{ "SIGN" if operand == "a" else "0u" }};

// The (leaf, step) that a panel's nth item goes to. Items follow K, so that a thread reads neighbours.
fn item_place(item: u32) -> vec2u {
{% if lanes %}
    return vec2u(item % chains(), item / chains());
{% else %}
    return vec2u(item / params.padded, item % params.padded);
{% endif %}
}

fn kernel(group: u32, thread: u32) {
    let view = params.{{ operand }};
    let items = chains() * params.padded;
    let parts = ceil_div(items, 16u);
    let panel = group / parts;
    let tile = unravel(panel, vec4u(ceil_div(view.ne.y, THREADS), view.ne.zw, 1u));
    let start = address(view, vec4u(0u, min(tile.x * THREADS + thread, view.ne.y - 1u), tile.yz));
    // All the loads come before the stores, which the compiler cannot move them past.
    var values: array<f32, 16>;
    {% call repeat("i", 16) %}
    let place = item_place(group % parts * 16u + i);
    let chain = chain_of(place.x);
    let value = {{ operand }}_guarded({{ operand }}_at(start, chain_k(chain, place.y)));
    values[i] = select(from_bits(PADDING), value, place.y < chain_length(chain));
    {% endcall %}
    {% call repeat("i", 16) %}
    let item = group % parts * 16u + i;
    let place = item_place(item);
    if (item < items) {
        panels[(panel * items + place.x * params.padded + place.y) * THREADS + thread] = values[i];
    }
    {% endcall %}
}
