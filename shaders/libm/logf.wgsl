// glibc 2.36's logf, as built for x86-64 with FMA: in doubles, a table's log(c) and a quartic in r.
{{ use("libm/log_range") }}

{# log(c) for each 1/c of log_range's table, correctly rounded. #}
{% set table %}
    -0x1.57bf7808caadep-2 -0x1.2bef0a7c06ddbp-2 -0x1.01eae7f513a67p-2 -0x1.b31d8a68224e9p-3
    -0x1.6574f0ac07758p-3 -0x1.1aa2bc79c8100p-3 -0x1.a4e76ce8c0e5ep-4 -0x1.1973c5a611cccp-4
    -0x1.252f438e10c1ep-5              0x0.0p+0  0x1.aa5aa5df25984p-5  0x1.c5e53aa362eb4p-4
     0x1.526e57720db08p-3  0x1.bc2860d224770p-3  0x1.1058bc8a07ee1p-2  0x1.4043057b6ee09p-2
{% endset %}

fn libm_logf(x: f32) -> f32 {
    let range = log_range(x);
    let r = range.r;
    let r2 = wide_mul(r, r);
    let log_c = wide_from_bits({{ doubles.lookup("range.entry", table) }});
    let linear = wide_add(r, wide_fma(range.exponent, {{ doubles.double("0x1.62e42fefa39efp-1") }}, log_c));
    var curve = wide_fma(r, {{ doubles.double("0x1.5575b0be00b6ap-2") }}, {{ doubles.double("-0x1.ffffef20a4123p-2") }});
    curve = wide_fma(r2, {{ doubles.double("-0x1.00ea348b88334p-2") }}, curve);
    var bits = bitcast<u32>(narrow(wide_fma(curve, r2, linear)));
    bits = select(bits, INFINITY, bitcast<u32>(x) == INFINITY);
    bits = select(bits, QUIET_NAN, bitcast<u32>(x) > INFINITY);
    return bitcast<f32>(select(bits, SIGN | INFINITY, magnitude(x) == 0u));
}
