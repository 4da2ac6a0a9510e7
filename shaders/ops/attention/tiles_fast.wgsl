// ggml_compute_forward_flash_attn_ext_tiled in tiles_plain's order, for f16 caches. A workgroup takes one of the CPU's
// tiles of queries, and WIDTH outputs of each. Each of 16 x 16 threads holds 4 queries by 4 keys in registers, and then
// 4 queries by WIDTH / 16 outputs. Between the two products, four threads share each query's softmax.
// What it cannot do exactly comes out as NaN, for tiles_plain to redo.
{{ use("ops/attention/tile") }}
{{ use("ops/attention/quads") }}
{{ use("ops/tile_position") }}
{{ binding("q", "vec4f") }}
{{ binding("k", "vec2u") }}
{{ binding("v", "vec2u") }}
{% set columns = width // 64 %}
{% set loads = depth // 16 %}

const WIDTH = {{ width }}u;
const COLUMNS = WIDTH / 64u;  // quads of outputs to a thread and query
const DEPTH = {{ depth }}u;  // elements of Q and K, or keys of V, to a stage
const PITCH = DEPTH / 4u + 1u;  // odd, like the next, so that neighbouring rows lie in different banks
const TILE_PITCH = TILE / 4u + 1u;
const VECTORS = TILE / VECTOR;

// Rows of Q followed by rows of K, or rows of V.
var<workgroup> stage: array<vec4f, max(2u * TILE * PITCH, DEPTH * WIDTH / 4u)>;
var<workgroup> tile: array<vec4f, TILE * TILE_PITCH>;  // biases, then scores, then weights
var<workgroup> last_seen: atomic<u32>;  // 1 more than the first key of the last tile that is not wholly masked
var<workgroup> thread_maxima: array<i32, THREADS>;
var<workgroup> vector_sums: array<f32, TILE * VECTORS>;
var<workgroup> has_tiny: array<u32, THREADS>;
var<workgroup> factors: array<f32, TILE>;
var<workgroup> final_factors: array<vec2f, TILE>;

alias Sums = array<vec4f, 4u * COLUMNS>;

// The queries of a head's nth tile. There may be none.
fn nth_tile(head: vec3u, n: u32) -> vec2u {
    let opening = split_of_share(head).y;  // the queries in the head's first share
    var first = n * TILE;
    if (first >= opening) {
        let later = n - ceil_div(opening, TILE);
        let each = ceil_div(params.share, TILE);
        first = opening + later / each * params.share + later % each * TILE;
    }
    return select(vec2u(), tile_around(vec3u(first, head.yz)), first < params.out.ne.z);
}

// Stages a tile's biases, and says whether any of its keys is unmasked.
fn stage_biases(count: u32, masks: MaskRow, first: u32, thread: u32) -> bool {
    var seen = false;
    {% call repeat("i", 4) %}
    let query = thread / 16u + 16u * i;
    let own = mask_row_after(masks, min(query, count - 1u));
    var biases: vec4f;
    {% for j in range(4) %}
    biases[{{ j }}] = bias_of(own, min(first + thread % 16u * 4u + {{ j }}u, params.keys - 1u));
    {% endfor %}
    seen |= any(bitcast<vec4u>(biases) != vec4u(NO_SCORE));
    tile[query * TILE_PITCH + thread % 16u] = biases;
    {% endcall %}
    if (seen) {
        atomicStore(&last_seen, first + 1u);
    }
    workgroupBarrier();
    seen = atomicLoad(&last_seen) == first + 1u;
    workgroupBarrier();
    return seen;
}

// The dot products of queries position.y + 16 i with keys 4 position.x + j. Zeros past a row's end change no score.
fn dots_of(row: vec3u, count: u32, k_start: u32, first: u32, thread: u32) -> array<vec4f, 4> {
    let position = tile_position(thread);
    let quads = params.q.ne.x / 4u;
    let line = thread / 4u;
    let q_at = address(params.q, vec4u(0u, row.x + min(line, count - 1u), row.yz)) / 16u;
    let k_at = (k_start + k_offset(row, min(first + line % 16u * 4u + line / 16u, params.keys - 1u))) / 8u;
    var dots = array<vec4f, 4>({{ "vec4f(from_bits(0u)), " * 4 }});
    {% for i in range(loads) %}
    var q_next{{ i }} = q[q_at + min(thread % 4u + {{ 4 * i }}u, quads - 1u)];
    var k_next{{ i }} = k[k_at + min(thread % 4u + {{ 4 * i }}u, quads - 1u)];
    {% endfor %}
    for (var done = 0u; done < quads; done += DEPTH / 4u) {
        {% for i in range(loads) %}
        {
            let quad = thread % 4u + {{ 4 * i }}u;
            stage[line * PITCH + quad] = select(vec4f(), guarded_query(q_next{{ i }}), done + quad < quads);
            stage[(TILE + line) * PITCH + quad] = from_halves(select(vec2u(), k_next{{ i }}, done + quad < quads));
            q_next{{ i }} = q[q_at + min(done + DEPTH / 4u + quad, quads - 1u)];
            k_next{{ i }} = k[k_at + min(done + DEPTH / 4u + quad, quads - 1u)];
        }
        {% endfor %}
        workgroupBarrier();
        {% call repeat("quad", depth // 4) %}
        let keys = transpose(mat4x4f(
            {% for j in range(4) %}
            stage[(TILE + position.x + {{ 16 * j }}u) * PITCH + quad],
            {% endfor %}
        ));
        {% for i in range(4) %}
        let query{{ i }} = stage[(position.y + {{ 16 * i }}u) * PITCH + quad];
        {% for element in range(4) %}
        dots[{{ i }}] = fma4(vec4f(query{{ i }}[{{ element }}]), keys[{{ element }}], dots[{{ i }}]);
        {% endfor %}
        {% endfor %}
        {% endcall %}
        workgroupBarrier();
    }
    return dots;
}

fn stage_scores(products: array<vec4f, 4>, first: u32, position: vec2u) {
    var dots = products;
    let padding = vec4u(0u, 1u, 2u, 3u) + first + 4u * position.x >= vec4u(params.keys);
{% if libm %}
    for (var i = 0u; i < 4u; i++) {
        var scores = tile[(position.y + 16u * i) * TILE_PITCH + position.x];
        for (var j = 0u; j < 4u; j++) {
            scores[j] = score_of(dots[i][j], scores[j]);
        }
        tile[(position.y + 16u * i) * TILE_PITCH + position.x] = select(scores, vec4f(from_bits(NO_SCORE)), padding);
    }
{% else %}
    // Flushing moves a score only where it is so near zero that no weight can tell.
    let scale = poison_below(params.scale, -126);
    {% call repeat("i", 4) %}
    var scores = tile[(position.y + 16u * i) * TILE_PITCH + position.x];
    {% for j in range(4) %}
    scores[{{ j }}] = fast_add(fast_mul(hold(dots[i][{{ j }}]), scale), scores[{{ j }}]);
    {% endfor %}
    tile[(position.y + 16u * i) * TILE_PITCH + position.x] = select(scores, vec4f(from_bits(NO_SCORE)), padding);
    {% endcall %}
{% endif %}
}

// Unlike `rank`, this puts any NaN above everything, so that it reaches the maximum and then the output.
fn nan_first_rank(x: f32) -> i32 {
    return select(rank(x), i32(QUIET_NAN), is_nan(x));
}

fn add4(a: vec4f, b: vec4f) -> vec4f {
    return vec4f(exact_add(a.x, b.x), exact_add(a.y, b.y), exact_add(a.z, b.z), exact_add(a.w, b.w));
}

// Turns a quarter of a query's scores into weights. Takes and gives the total and the maximum.
fn softmax(before: vec2f, thread: u32) -> vec2f {
    let query = thread / 4u;
    let at = query * TILE_PITCH + thread % 4u * 4u;
    var tile_max = rank(from_bits(NO_SCORE));
    {% call repeat("i", 4) %}
    let scores = tile[at + i];
    tile_max = max(tile_max, max(nan_first_rank(scores.x), nan_first_rank(scores.y)));
    tile_max = max(tile_max, max(nan_first_rank(scores.z), nan_first_rank(scores.w)));
    {% endcall %}
    thread_maxima[thread] = tile_max;
    workgroupBarrier();
    {% call repeat("i", 4) %}
    tile_max = max(tile_max, thread_maxima[4u * query + i]);
    {% endcall %}
    let max_score = from_rank(max(tile_max, nan_first_rank(before.y)));

    var tiny = false;
    for (var i = 0u; i < 4u; i++) {
        let scores = tile[at + i];
        var weights: vec4f;
        {% call repeat("j", 4) %}
        weights[j] = select(vector_exp(fast_add(scores[j], negate(max_score))), 0.0, is_no_score(max_score));
        tiny |= is_below(weights[j], SAFE_FACTOR);
        {% endcall %}
        tile[at + i] = weights;
    }
    for (var vector = 0u; vector < 16u / VECTOR; vector++) {
{% if vector == 16 %}
        let lanes = add4(add4(tile[at], tile[at + 2u]), add4(tile[at + 1u], tile[at + 3u]));
{% else %}
        let lanes = add4(tile[at + 2u * vector], tile[at + 2u * vector + 1u]);
{% endif %}
        let sum = exact_add(exact_add(lanes.x, lanes.z), exact_add(lanes.y, lanes.w));
        vector_sums[thread * (16u / VECTOR) + vector] = sum;
    }
    var factor = 1.0;
    if (greater(max_score, before.y)) {
        factor = libm_expf(exact_sub(before.y, max_score));
    }
    has_tiny[thread] = u32(tiny || is_below(factor, -40));
    if (thread % 4u == 0u) {
        factors[query] = factor;
    }
    workgroupBarrier();

    var sum = widen(from_bits(0u));
    for (var vector = 0u; vector < VECTORS; vector++) {
        sum = wide_add(sum, widen(vector_sums[query * VECTORS + vector]));
    }
    return vec2f(add_to_total(exact_mul(before.x, factor), sum), max_score);
}

fn least_magnitude(x: vec4f) -> u32 {
    return min(min(magnitude(x.x), magnitude(x.y)), min(magnitude(x.z), magnitude(x.w)));
}

fn any_below(x: vec4f, exponent: i32) -> bool {
    return is_below(x.x, exponent) | is_below(x.y, exponent) | is_below(x.z, exponent) | is_below(x.w, exponent);
}

// Whether a step could be flushed. Without tiny weights, factors or sums, all stay multiples of the smallest normal.
fn may_flush(sums: Sums, position: vec2u) -> bool {
    var tiny = false;
    {% for i in range(4) %}
    let first{{ i }} = 4u * (position.y + {{ 16 * i }}u);  // of the query's four threads
    tiny |= (0u {% for part in range(4) %}| has_tiny[first{{ i }} + {{ part }}u] {% endfor %}) != 0u;
    {% endfor %}
    {% for entry in range(4 * columns) %}
    tiny |= any_below(sums[{{ entry }}], -60);
    {% endfor %}
    return FLUSHES && tiny;
}

// The components rotate, because indexing them at run time can move them out of registers.
fn exact_fma4(factor: f32, quad: vec4f, start: vec4f) -> vec4f {
    var values = quad;
    var sums = start;
    for (var i = 0u; i < 4u; i++) {
        sums = vec4f(sums.yzw, exact_fma(factor, values.x, sums.x));
        values = values.yzwx;
    }
    return sums;
}

// A stage of keys, with each step checked. A flushed weight gives a term below 2^-110, which cannot move a result
// of 2^-60 or more.
fn add_checked(start: Sums, position: vec2u, done: u32) -> Sums {
    var sums = start;
    for (var entry = 0u; entry < 4u * COLUMNS; entry++) {
        let query = position.y + 16u * (entry / COLUMNS);
        var sum = sums[entry];
        if (done == 0u) {
            sum = exact_fma4(factors[query], sum, vec4f(from_bits(SIGN)));
        }
        var all_normal = !any_below(sum, -126);
        for (var key = 0u; key < DEPTH; key++) {
            let weight = tile[query * TILE_PITCH + (done + key) / 4u][key % 4u];
            let values = stage[key * (WIDTH / 4u) + position.x + 16u * (entry % COLUMNS)];
            let next = fma4(vec4f(weight), values, sum);
            if (all_normal && least_magnitude(next) >= bitcast<u32>(0x1p-60f)) {
                sum = next;
            } else {
                sum = exact_fma4(weight, values, sum);
                all_normal = !any_below(sum, -126);
            }
        }
        sums[entry] = sum;
    }
    return sums;
}

// Where a thread loads a tile of V from.
struct Values {
    row: vec3u,
    start: u32,
    quad: u32,
    first: u32,  // key
    before: u32,  // the first key of the last tile that was not skipped, or past the end
}

// A short last tile is padded with what the tile before left, if there was one.
fn value_quad(at: Values, place: u32, column: u32) -> vec2u {
    let inside = at.first + place < params.keys;
    let key = select(min(at.before + place, params.keys - 1u), at.first + place, inside);
    let words = v[(at.start + v_offset(at.row, key)) / 8u + min(at.quad + 16u * column, params.out.ne.x / 4u - 1u)];
    return select(vec2u(), words, inside || at.before < at.first);
}

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    // Later queries see more keys, so they start first.
    let index = unravel(group, vec4u(ceil_div(ne.x, WIDTH), ne.y, ne.w, params.tiles));
    let queries = nth_tile(vec3u(0u, index.yz), params.tiles - 1u - index.w);
    let count = queries.y - queries.x;
    if (count == 0u) {
        return;
    }
    let row = vec3u(queries.x, index.yz);
    let position = tile_position(thread);
    let masks = mask_row(row);
    let k_start = cache_head(params.k, row);
    let v_start = cache_head(params.v, row);
    let first_quad = index.x * (WIDTH / 4u);
    if (thread == 0u) {
        atomicStore(&last_seen, 0u);
    }
    workgroupBarrier();

    var sums = Sums({{ "vec4f(from_bits(0u)), " * (4 * columns) }});
    var running = vec2f(from_bits(0u), from_bits(NO_SCORE));
    var before = params.keys;
    for (var first = 0u; first < params.keys; first += TILE) {
        if (!stage_biases(count, masks, first, thread)) {
            continue;
        }
        stage_scores(dots_of(row, count, k_start, first, thread), first, position);
        let values = Values(row, v_start, first_quad + thread % 16u, first, before);
        {% for i in range(loads) %}
        {% for column in range(columns) %}
        var v_next{{ i }}{{ column }} = value_quad(values, thread / 16u + {{ 16 * i }}u, {{ column }}u);
        {% endfor %}
        {% endfor %}
        workgroupBarrier();
        running = softmax(running, thread);

        let checked = may_flush(sums, position);
        if (!checked) {
            let minus_zero = vec4f(from_bits(SIGN));
            {% for entry in range(4 * columns) %}
            {% set query = "position.y + %du" % (16 * (entry // columns)) %}
            sums[{{ entry }}] = fma4(sums[{{ entry }}], vec4f(factors[{{ query }}]), minus_zero);
            {% endfor %}
        }
        for (var done = 0u; done < TILE; done += DEPTH) {
            {% for i in range(loads) %}
            {% for column in range(columns) %}
            {
                let key = thread / 16u + {{ 16 * i }}u;
                stage[key * (WIDTH / 4u) + thread % 16u + {{ 16 * column }}u] = from_halves(v_next{{ i }}{{ column }});
                v_next{{ i }}{{ column }} = value_quad(values, (done + DEPTH) % TILE + key, {{ column }}u);
            }
            {% endfor %}
            {% endfor %}
            workgroupBarrier();
            if (checked) {
                sums = add_checked(sums, position, done);
            } else {
                {% call repeat("quad", depth // 4) %}
                {% for i in range(4) %}
                let weights{{ i }} = tile[(position.y + {{ 16 * i }}u) * TILE_PITCH + done / 4u + quad];
                {% endfor %}
                {% call repeat("key", 4) %}
                {% for column in range(columns) %}
                let values{{ column }} = stage[(4u * quad + key) * (WIDTH / 4u) + position.x + {{ 16 * column }}u];
                {% for i in range(4) %}
                {% set entry = i * columns + column %}
                sums[{{ entry }}] = fma4(vec4f(weights{{ i }}[key]), values{{ column }}, sums[{{ entry }}]);
                {% endfor %}
                {% endfor %}
                {% endcall %}
                {% endcall %}
            }
            workgroupBarrier();
        }
        before = first;
    }

    // What the sink scales a query's sums by, and the inverse of its total.
    let ended = with_sink(State(1.0, running.x, running.y, 0.0), row.y);
    if (thread % 4u == 0u) {
        final_factors[thread / 4u] = vec2f(ended.sum, inverse_of(ended.total));
    }
    workgroupBarrier();
    var results = sums;  // indexing `sums` itself would move it out of registers
    for (var entry = 0u; entry < 4u * COLUMNS; entry++) {
        let query = position.y + 16u * (entry / COLUMNS);
        let element = 4u * (first_quad + position.x + 16u * (entry % COLUMNS));
        for (var j = 0u; j < 4u && query < count && element < ne.x; j++) {
            {% if "sinks" in types %}
            let sum = exact_mul(results[entry][j], final_factors[query].x);
            {% else %}
            let sum = results[entry][j];
            {% endif %}
            out[out_index(row + vec3u(query, 0u, 0u), element + j)] = exact_mul(sum, final_factors[query].y);
        }
    }
}
