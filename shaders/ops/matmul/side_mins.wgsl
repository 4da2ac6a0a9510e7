// The integer sums of a type whose `side` is its mins times the activations' codes. Without mins, it is zero.

// A lane's codes, as they go into `products`.
fn product_codes(block: Block, subblock: u32, lane: u32) -> u32 {
    return weight_codes(block, subblock, lane);
}

// What a subblock adds to the `side` of lane subblock * SIDE_LANES / 8, given the sums of the activations' codes.
fn side_of_subblock(block: Block, subblock: u32, code_sums: vec2i) -> i32 {
    return min_share(block, subblock, code_sums);
}

// What a lane of a subblock adds to its own `side`.
fn side_of_lane(block: Block, subblock: u32, lane: u32, codes: u32) -> i32 {
    return 0;
}
