// The I32 or I64 view `numbers`, which has one element for each row that is looked up, and repeats on the outer axes.
{{ binding("numbers") }}
const NUMBERS_ARE_I64 = {{ types.numbers.size == 8 }};

// A number that is negative or does not fit comes out past the end of any table.
fn row_number(index: vec4u) -> u32 {
    let word = address(params.numbers, vec4u(0u, index.y, index.zw % params.numbers.ne.zw)) / 4u;
    if (NUMBERS_ARE_I64) {
        return select(0xffffffffu, numbers[word], numbers[word + 1u] == 0u);
    }
    return numbers[word];
}
