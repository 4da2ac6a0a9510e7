// A thread's position in its tile of 16 x 16 or 16 x 8 threads.
// Neighbouring threads share a row or a column, so the hardware merges their 16-byte loads.
fn tile_position(thread: u32) -> vec2u {
    return vec2u(
        (thread & 1u) | ((thread >> 1u) & 6u) | ((thread >> 2u) & 8u),
        ((thread >> 1u) & 1u) | ((thread >> 3u) & 2u) | ((thread >> 4u) & 12u),
    );
}
