// glibc 2.36's logf, as built for x86-64 with FMA: in doubles, a table's log(c) and a quartic in r.
{{ use("libm/log_range") }}

fn libm_logf(x: f32) -> f32 {
    let range = log_range(x);
    let r = range.r;
    let r2 = wide_mul(r, r);
    let log_c = wide_from_bits({{ doubles.lookup("range.entry", doubles.LOG_TABLE) }});
    let linear = wide_add(r, wide_fma(range.exponent, {{ doubles.double("0x1.62e42fefa39efp-1") }}, log_c));
    var curve = wide_fma(r, {{ doubles.double("0x1.5575b0be00b6ap-2") }}, {{ doubles.double("-0x1.ffffef20a4123p-2") }});
    curve = wide_fma(r2, {{ doubles.double("-0x1.00ea348b88334p-2") }}, curve);
    var bits = bitcast<u32>(narrow(wide_fma(curve, r2, linear)));
    bits = select(bits, INFINITY, bitcast<u32>(x) == INFINITY);
    bits = select(bits, QUIET_NAN, bitcast<u32>(x) > INFINITY);
    return bitcast<f32>(select(bits, SIGN | INFINITY, magnitude(x) == 0u));
}
