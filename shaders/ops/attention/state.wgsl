// The online softmax of one output, and how it starts and ends.
// The keys are cut into chunks, one for each CPU thread on the split path and otherwise just one. A dispatch
// may be given only a span of the keys, and then leaves its state in `states` for the next.
{{ use("libm/expf") }}
{{ use("ops/attention/scores") }}
{{ use("ops/attention/result") }}
{% if "sinks" in types %}
{{ use("ops/attention/sinks") }}
{% else %}
fn with_sink(state: State, head: u32) -> State { return state; }
{% endif %}

// For a key: the factor that rescales the sums so far, and the key's own weight. The CPU calls them ms and vs.
fn weights_of(score: f32, max_score: f32) -> vec2f {
    let rises = greater(score, max_score);
    let weight = libm_expf(exact_sub(select(score, max_score, rises), select(max_score, score, rises)));
    return select(vec2f(1.0, weight), vec2f(weight, 1.0), rises);
}

// The first key of a chunk in this span, and the one after its last.
fn keys_of(chunk: u32) -> vec2u {
    let ends = vec2u(chunk, chunk + 1u) * params.chunk_size;
    return clamp(ends, vec2u(params.first_key), vec2u(params.first_key + params.keys)) - params.first_key;
}

fn begin(row: vec3u, element: u32, chunk: u32) -> State {
    if (chunk * params.chunk_size < params.first_key) {
        return states[state_index(row, element, chunk)];
    }
    return State(from_bits(0u), from_bits(0u), from_bits(NO_SCORE), from_bits(0u));
}

// Stores the result once all keys are in, unless chunks are still to be merged. Otherwise it stores the state.
fn finish(row: vec3u, element: u32, chunk: u32, reached: State) {
    let ended = min((chunk + 1u) * params.chunk_size, params.all_keys) <= params.first_key + params.keys;
    var state = reached;
    if (ended && chunk == 0u) {
        state = with_sink(state, row.y);
    }
    if (ended && params.merged == 0u) {
        store_result(row, element, state.sum, state.total);
    } else {
        states[state_index(row, element, chunk)] = state;
    }
}
