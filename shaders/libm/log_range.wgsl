// The first step of glibc's logf and powf: |x| = 2^exponent * c * (1 + r), with c from a table of sixteen.
{{ use("arith/wide") }}

{# [0.7, 1.4) is cut into sixteen ranges. These are glibc's choices of 1/c for a c in each. #}
{% set table %}
     0x1.661ec79f8f3bep+0  0x1.571ed4aaf883dp+0  0x1.49539f0f010b0p+0  0x1.3c995b0b80385p+0
     0x1.30d190c8864a5p+0  0x1.25e227b0b8ea0p+0  0x1.1bb4a4a1a343fp+0  0x1.12358f08ae5bap+0
     0x1.0953f419900a7p+0  0x1.0000000000000p+0  0x1.e608cfd9a47acp-1  0x1.ca4b31f026aa0p-1
     0x1.b2036576afce6p-1  0x1.9c2d163a1aa2dp-1  0x1.886e6037841edp-1  0x1.767dcf5534862p-1
{% endset %}

struct LogRange {
    exponent: Wide,
    entry: u32,
    r: Wide,
}

fn log_range(x: f32) -> LogRange {
    let parts = unpack(x);
    let bits = parts.mantissa + (bitcast<u32>(parts.exponent - 1) << 23u);  // as if the exponent had no floor
    let from_first = bits - 0x3f330000u;
    let entry = from_first >> 19u;
    let near_one = widen(bitcast<f32>(bits - (from_first & 0xff800000u)));
    let inverse = wide_from_bits({{ doubles.lookup("entry", table) }});
    let r = wide_fma(near_one, inverse, {{ doubles.double(-1.0) }});
    return LogRange(wide_from_int(bitcast<i32>(from_first) >> 23u), entry, r);
}
