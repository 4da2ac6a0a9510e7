// A seat among 16 x 16, or 16 x 8. Neighbours share a row or a column, so the hardware merges their 16-byte loads.
fn seat_of(thread: u32) -> vec2u {
    return vec2u(
        (thread & 1u) | ((thread >> 1u) & 6u) | ((thread >> 2u) & 8u),
        ((thread >> 1u) & 1u) | ((thread >> 3u) & 2u) | ((thread >> 4u) & 12u),
    );
}
