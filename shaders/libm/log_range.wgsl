// The first step of glibc's logf and powf: |x| = 2^exponent * c * (1 + r), with c from a table of sixteen.
{{ use("arith/wide") }}

struct LogRange {
    exponent: Wide,
    entry: u32,
    r: Wide,
}

fn log_range(x: f32) -> LogRange {
    let parts = unpack(x);
    let bits = parts.digits + (bitcast<u32>(parts.exponent - 1) << 23u);  // as if the exponent had no floor
    let from_first = bits - 0x3f330000u;
    let entry = from_first >> 19u;
    let near_one = widen(bitcast<f32>(bits - (from_first & 0xff800000u)));
    let inverse = wide_from_bits({{ doubles.lookup("entry", doubles.LOG_INVERSES) }});
    let r = wide_fma(near_one, inverse, {{ doubles.double(-1.0) }});
    return LogRange(wide_from_int(bitcast<i32>(from_first) >> 23u), entry, r);
}
