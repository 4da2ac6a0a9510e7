// ALiBi's slope for a head, as soft_max and flash_attn_ext find it from `params.max_bias` and `params.heads`.
// With n the largest power of two within the heads, the first n take the powers of 2^(-max_bias / n),
// and the rest the odd powers of 2^(-max_bias / 2 / n).
{% if not alibi %}
fn alibi_slope(head_in_dispatch: u32) -> f32 { return 1.0; }
{% else %}
{{ use("libm/powf") }}

fn alibi_slope(head_in_dispatch: u32) -> f32 {
    let head = params.first_head + head_in_dispatch;
    let n = 1u << firstLeadingBit(params.heads);
    let bias = select(exact_mul(params.max_bias, 0.5), params.max_bias, head < n);
    var exponent = exact_div(negate(bias), from_int(i32(n)));
    var slope = from_bits(0x40000000u);
    // The base and then its power, in a loop so that powf is compiled once.
    for (var i = 0u; i < 2u; i++) {
        slope = libm_powf(slope, exponent);
        exponent = from_int(i32(select(2u * (head - n) + 1u, head + 1u, head < n)));
    }
    return slope;
}
{% endif %}
