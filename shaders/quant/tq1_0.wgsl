// TQ1_0: groups of 32, 16 and 4 bytes, and an f16 scale. A byte is a fraction of 256 whose ternary digits are codes.
// A group gives the first digit of each of its bytes, then the second, and so on: five of them, or four in the last.
const OFFSET = 1;

// Drops the digits before `power` from bytes 0 and 2, and gives the next ones in bytes 1 and 3.
fn first_digits(bytes: u32, power: u32) -> u32 {
    return ((((bytes & 0x00ff00ffu) * power) & 0x00ff00ffu) * 3u) & 0x03000300u;
}

fn weight_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    // The word, and which digit of its bytes.
    let rest = subblock * 8u + lane - 40u;
    let later = select(vec2u(12u, rest - 20u), vec2u(8u + rest % 4u, rest / 4u), rest < 20u);
    let place = select(later, vec2u(lane, subblock), subblock < 5u);
    let power = select((0x1b090301u >> (place.y % 4u * 8u)) & 255u, 81u, place.y == 4u);
    let bytes = word_of(block, 0u, place.x);
    return (first_digits(bytes, power) >> 8u) | first_digits(bytes >> 8u, power);
}
