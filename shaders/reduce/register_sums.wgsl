// The terms of the CPU's loops that add up each SIMD register of a row of `a`'s length in f32, upper half onto lower,
// and take the last elements singly. `load` is a function (row, i) -> f32 that is never negative.
const REGISTER = {{ vector }}u;  // floats
fn register_element(row: u32, i: u32) -> f32 { return {{ load }}(row, i); }

fn register_terms(length: u32) -> u32 {
    return length / REGISTER + length % REGISTER;
}

// Term i, as a `load` for ordered_sum.
fn register_sum(row: u32, i: u32) -> f32 {
    let registers = params.a.ne.x / REGISTER;
    let first = select(registers * (REGISTER - 1u) + i, i * REGISTER, i < registers);
    var lanes: array<f32, REGISTER>;
    for (var lane = 0u; lane < select(1u, REGISTER, i < registers); lane++) {
        lanes[lane] = register_element(row, first + lane);
    }
    for (var distance = REGISTER / 2u; distance > 0u; distance /= 2u) {
        for (var lane = 0u; lane < distance; lane++) {
            lanes[lane] = exact_add(lanes[lane], lanes[lane + distance]);
        }
    }
    return lanes[0];
}
