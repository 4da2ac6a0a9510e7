// The checksum of a libm function's results over each range of inputs. tools/libm_checksums.c does the same with glibc.
{{ use("libm/" ~ file) }}
{{ binding("ranges", "vec2u") }}
{{ binding("out", "atomic<u32>") }}

// One to one, so that a single wrong result always changes the sum.
fn scramble(bits: u32) -> u32 {
    let product = (bits ^ (bits >> 16u)) * 0x9e3779b1u;
    return (product ^ (product >> 15u)) * 0x85ebca6bu;
}

fn term(input: u32, result: f32) -> u32 {
    return scramble(scramble(input) ^ select(bitcast<u32>(result), QUIET_NAN, is_nan(result)));
}

// powf's exponent for a base: of either sign, from 2^-7 to 2^9, and with a short mantissa half of the time.
fn exponent_for(input: u32) -> f32 {
    let random = scramble(input);
    return bitcast<f32>((random & select(0x87ffffffu, 0x87fc0000u, (random & 0x10000000u) != 0u)) + (120u << 23u));
}

fn kernel(group: u32, thread: u32) {
    var sum = 0u;
    for (var step = thread; step < params.length; step += THREADS) {
        let input = ranges[group].x + step * ranges[group].y;
        let x = bitcast<f32>(input);
        let y = exponent_for(input);
        let results = vec2f({{ call }});
        sum += term(input, results.x) + term(~input, results.y);
    }
    atomicAdd(&out[group], sum);
}
