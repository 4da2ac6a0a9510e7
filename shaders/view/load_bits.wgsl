// Binds `view`, and reads the element at a byte address into the low bits of a word.
{{ binding(view) }}

fn {{ view }}_load_bits(at: u32) -> u32 {
    return {{ view }}[at / 4u] >> ((at & {{ -types[view].size % 4 }}u) * 8u);
}
