// The CPU's doubles, as the type Wide. Callers stay far inside a double's range, so it is never subnormal.

{% include "arith/soft64.wgsl" %}

{% if arithmetic.wide == "native" %}
alias Wide = f64;

fn wide_from_bits(bits: vec2u) -> Wide {
    return hold_f64(bitcast<f64>((u64(bits.y) << 32u) | u64(bits.x)));
}

fn wide_bits(x: Wide) -> vec2u {
    return vec2u(u32(bitcast<u64>(x) & 0xfffffffflu), u32(bitcast<u64>(x) >> 32u));
}

fn widen(x: f32) -> Wide {
    if (FLUSHES && is_subnormal(x)) {
        return wide_from_bits(soft_widen(x));
    }
    return f64(hold(x));
}

fn narrow(x: Wide) -> f32 {
    let result = hold(f32(x));
    if (FLUSHES && magnitude(result) < SMALLEST_NORMAL) {
        return soft_narrow(wide_bits(x));
    }
    return result;
}

fn wide_add(a: Wide, b: Wide) -> Wide { return hold_f64(a + b); }
{% else %}
alias Wide = vec2u;

fn wide_from_bits(bits: vec2u) -> Wide { return bits; }
fn wide_bits(x: Wide) -> vec2u { return x; }
fn widen(x: f32) -> Wide { return soft_widen(x); }
fn narrow(x: Wide) -> f32 { return soft_narrow(x); }
fn wide_add(a: Wide, b: Wide) -> Wide { return soft_add64(a, b); }
{% endif %}
