// ggml_compute_forward_flash_attn_ext_f16_one_chunk in rows_plain's order, with only its last step serial.
// A workgroup takes one query through a chunk, for HEADS heads that share K, V and the mask. For each BLOCK keys,
// a thread finds one score, the maximum before it and its weights; then a thread takes two outputs through the block.
// The next block is loaded meanwhile.
{{ use("ops/attention/state") }}
{{ binding("v", "vec4u") }}
{% set k_quads = 0 if "dots" in types else key_size // 8 %}
{% set v_quads = value_size * types.v.size // 16 %}
{% set k_loads = (block * k_quads + threads - 1) // threads %}
{% set v_loads = (block * v_quads + threads - 1) // threads %}

const HEADS = {{ heads }}u;
const BLOCK = {{ block }}u;
const PAIRS = {{ value_size // 2 }}u;
const K_QUADS = {{ k_quads }}u;
const K_PITCH = K_QUADS | 1u;  // odd, so that neighbouring keys lie in different banks
const V_QUADS = {{ v_quads }}u;
const SEGMENT = 8u;  // keys. The running maximum is scanned within each segment, and then across them
const MINUS_ZEROS = {{ "0x80008000u" if types.v.name == "f16" else "SIGN" }};

var<workgroup> stage: array<vec4u, BLOCK * max(K_PITCH, V_QUADS)>;  // a block of K, and then of V
var<workgroup> live_ends: array<atomic<u32>, 2>;
var<workgroup> live: array<u32, BLOCK>;
var<workgroup> ranks: array<i32, HEADS * BLOCK>;
var<workgroup> segment_ranks: array<i32, HEADS * BLOCK / SEGMENT>;
var<workgroup> weights: array<vec2f, HEADS * BLOCK>;
var<workgroup> max_scores: array<f32, HEADS>;

{% if k_quads %}
{{ use("ops/attention/rows_dot") }}
{% else %}
{{ use("view/load", view="dots") }}
{% endif %}

// The first live key, which is one that the CPU does not skip, and the one after the last.
fn live_keys(row: vec3u, masks: MaskRow, keys: vec2u, thread: u32) -> vec2u {
    var ends = keys.yx;
    for (var key = keys.x + thread; key < keys.y; key += THREADS) {
        if (!is_no_score(row_bias(row, masks, key))) {
            ends = vec2u(min(ends.x, key), key + 1u);
        }
    }
    if (thread < 2u) {
        atomicStore(&live_ends[thread], keys[1u - thread]);
    }
    workgroupBarrier();
    if (ends.x < ends.y) {
        atomicMin(&live_ends[0], ends.x);
        atomicMax(&live_ends[1], ends.y);
    }
    workgroupBarrier();
    return vec2u(atomicLoad(&live_ends[0]), atomicLoad(&live_ends[1]));
}

{# Starts loading this thread's quads of the block of K or V that begins at key `first`. #}
{% macro load(name, loads, first) %}
{% if loads %}
if ({{ first }} < keys.y) {
{% for i in range(loads) %}
    {
        let item = thread + {{ i }}u * THREADS;
        let offset = {{ name }}_offset(row, min({{ first }} + item / {{ name | upper }}_QUADS, keys.y - 1u));
        {{ name }}_next{{ i }} = {{ name }}[({{ name }}_start + offset) / 16u + item % {{ name | upper }}_QUADS];
    }
{% endfor %}
}
{% endif %}
{% endmacro %}

fn staged_values(key: u32, pair: u32) -> vec2f {
{% if types.v.name == "f16" %}
    return from_half_pair(stage[key * V_QUADS + pair / 4u][pair % 4u]);
{% else %}
    let quad = stage[key * V_QUADS + pair / 2u];
    return bitcast<vec2f>(select(quad.xy, quad.zw, pair % 2u == 1u));
{% endif %}
}

// Indexing a vector at run time can move it out of registers.
fn component(pair: vec2f, i: u32) -> f32 {
    return select(pair.x, pair.y, i == 1u);
}

// NaN in place of a value that is far outside the range of an f16.
fn guarded(value: f32) -> f32 {
{% if types.v.name == "f32" %}
    return select(poison_below(value, -40), from_bits(QUIET_NAN), FLUSHES && magnitude(value) > bitcast<u32>(0x1p24f));
{% else %}
    return value;
{% endif %}
}

// Takes two sums and the total through `count` keys, in fast arithmetic.
// Whatever a flushing adapter loses in a step is too small to move a result of 2^-60 or more: a subnormal weight
// gives a term below 2^-102, and a subnormal factor leaves less than 2^-71 of a sum below 2^55, beside a value of
// weight 1. The total is at least 1. So a block is redone only for a smaller result, a NaN, or a sum that starts
// subnormal or huge.
fn add_block(start: vec3f, head: u32, pair: u32, count: u32) -> vec3f {
    let minus_zero = from_bits(SIGN);  // an fma with this is fast_factor, with its -0 made outside the loop
    var sums = start;
    var least = 1.0;
    for (var first = 0u; first < count; first += {{ chain }}u) {
        {% call repeat("i", chain) %}
        let weight = weights[head * BLOCK + first + i];
        let values = staged_values(first + i, pair);
        sums.x = fast_fma(guarded(values.x), weight.y, fast_fma(sums.x, weight.x, minus_zero));
        sums.y = fast_fma(guarded(values.y), weight.y, fast_fma(sums.y, weight.x, minus_zero));
        sums.z = fast_fma(sums.z, weight.x, weight.y);
        least = min(least, min(abs(sums.x), abs(sums.y)));  // any rounding or flushing of this will do
        {% endcall %}
    }
    let small = magnitude(least) < bitcast<u32>(0x1p-60f) || is_subnormal(start.x) || is_subnormal(start.y);
    let huge = max(magnitude(start.x), magnitude(start.y)) > bitcast<u32>(0x1p54f);
    if (takes_slow_path(FLUSHES && (small || huge || is_nan(sums.x) || is_nan(sums.y)))) {
        for (var i = 0u; i < 2u; i++) {
            var sum = component(start.xy, i);
            for (var key = 0u; key < count; key++) {
                let weight = weights[head * BLOCK + key];
                sum = exact_fma(component(staged_values(key, pair), i), weight.y, exact_mul(sum, weight.x));
            }
            sums = vec3f(sums.y, sum, sums.z);
        }
    }
    return sums;
}

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    // Heads go first, so that workgroups that read the same rows of the cache run together.
    let index = unravel(group, vec4u(ne.y / HEADS, ne.z, params.chunks, ne.w));
    let row = vec3u(index.y, index.x * HEADS, index.w);
    let chunk = params.first_chunk + index.z;
    // A thread's two jobs: scoring a key, and summing a pair of outputs.
    let scores_key = thread < HEADS * BLOCK;
    let scored_head = min(thread / BLOCK, HEADS - 1u);
    let key_in_block = thread % BLOCK;
    let sums_pair = thread < HEADS * PAIRS;
    let summed_head = min(thread / PAIRS, HEADS - 1u);
    let summed_row = row + vec3u(0u, summed_head, 0u);
    let pair = thread % PAIRS;

    let masks = mask_row(row);
    let v_start = cache_head(params.v, row);
{% if k_quads %}
    let k_start = cache_head(params.k, row);
{% endif %}
    {% for name, loads in (("k", k_loads), ("v", v_loads)) %}
    {% for i in range(loads) %}
    var {{ name }}_next{{ i }}: vec4u;
    {% endfor %}
    {% endfor %}
    // The first key is usually live, so its block is loaded without waiting for the mask.
    var keys = keys_of(chunk);
    let guess = keys.x;
    {{ load("k", k_loads, "guess") }}
    {{ load("v", v_loads, "guess") }}
{% if k_quads %}
    stage_queries(row, thread);
{% endif %}
    keys = live_keys(row, masks, keys, thread);
    if (keys.x != guess) {
        {{ load("k", k_loads, "keys.x") }}
        {{ load("v", v_loads, "keys.x") }}
    }
    let left = begin(summed_row, 2u * pair, chunk);
    var sums = vec3f(left.sum, begin(summed_row, 2u * pair + 1u, chunk).sum, left.total);
    var max_rank = rank(begin(row + vec3u(0u, scored_head, 0u), 0u, chunk).max_score);

    for (var first = keys.x; first < keys.y; first += BLOCK) {
        let key = min(first + key_in_block, keys.y - 1u);
        let bias = row_bias(row, masks, key);
        let is_live = scores_key && first + key_in_block < keys.y && !is_no_score(bias);
        {% for i in range(k_loads) %}
        stage_key_quad(thread + {{ i }}u * THREADS, k_next{{ i }});
        {% endfor %}
        workgroupBarrier();
        {{ load("k", k_loads, "first + BLOCK") }}

        var score = from_bits(NO_SCORE);
        if (is_live) {
{% if k_quads %}
            score = score_of(staged_dot(row, scored_head, key_in_block), bias);
{% else %}
            let at = address(params.dots, vec4u(key, row.x, row.y + scored_head, row.z));
            score = score_of(dots_load(at), bias);
{% endif %}
        }
        let own_rank = rank(x86_max(score, from_bits(NO_SCORE)));  // a NaN never becomes the maximum
        if (scores_key) {
            ranks[thread] = own_rank;
        }
        if (thread < BLOCK) {
            live[thread] = u32(is_live);
        }
        workgroupBarrier();

        // A skipped key adds -0, which changes no sum.
        {% for i in range(v_loads) %}
        if (thread + {{ i }}u * THREADS < BLOCK * V_QUADS) {
            let item = thread + {{ i }}u * THREADS;
            stage[item] = select(vec4u(MINUS_ZEROS), v_next{{ i }}, live[item / V_QUADS] != 0u);
        }
        {% endfor %}
        {{ load("v", v_loads, "first + BLOCK") }}
        var before = max_rank;
        if (scores_key) {
            {% call repeat("i", 7) %}
            before = max(before, select(max_rank, ranks[thread / SEGMENT * SEGMENT + i], i < thread % SEGMENT));
            {% endcall %}
            if (thread % SEGMENT == SEGMENT - 1u) {
                segment_ranks[thread / SEGMENT] = max(before, own_rank);
            }
        }
        workgroupBarrier();

        if (scores_key) {
            {% call repeat("i", block // 8) %}
            before = max(before, select(before, max_rank, i == key_in_block / SEGMENT));
            max_rank = max(max_rank, segment_ranks[scored_head * (BLOCK / SEGMENT) + i]);
            {% endcall %}
            weights[thread] = select(vec2f(1.0, 0.0), weights_of(score, from_rank(before)), is_live);
        }
        workgroupBarrier();

        if (sums_pair) {
            sums = add_block(sums, summed_head, pair, min(BLOCK, keys.y - first));
        }
        workgroupBarrier();
    }

    if (scores_key && key_in_block == 0u) {
        max_scores[scored_head] = from_rank(max_rank);
    }
    if (params.first_key > 0u) {
        storageBarrier();  // every thread has read the state that it began with
    }
    workgroupBarrier();
    if (sums_pair) {
        for (var i = 0u; i < 2u; i++) {
            let element = 2u * pair + i;
            finish(summed_row, element, chunk, State(component(sums.xy, i), sums.z, max_scores[summed_head], 0.0));
        }
    }
}
