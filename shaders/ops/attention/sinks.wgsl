// An attention sink is a last key that has no value.
{{ binding("sinks", "f32") }}
const FUSES_SINK = {{ tiled }};  // gcc fuses its step of the total on the tiled path alone

fn with_sink(state: State, head: u32) -> State {
    let score = sinks[address(params.sinks, vec4u(0u, 0u, head, 0u)) / 4u];
    let weights = weights_of(score, state.max_score);
    var total: f32;
    if (FUSES_SINK) {
        total = exact_fma(state.total, weights.x, weights.y);
    } else {
        total = exact_add(exact_mul(state.total, weights.x), weights.y);
    }
    return State(exact_mul(state.sum, weights.x), total, x86_max(score, state.max_score), state.padding);
}
