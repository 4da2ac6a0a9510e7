// glibc 2.36's sincosf, as built for x86-64 with FMA: in doubles, x less its nearest quarter turn, then two
// polynomials. Its sinf and cosf give the same bits.
{{ use("arith/wide") }}

struct Reduced {
    quarters: u32,
    rest: Wide,
}

// For |x| < 120.
fn reduce_small(x: f32) -> Reduced {
    let quarters = (wide_to_int(wide_mul(widen(x), {{ doubles.double("0x1.45f306dc9c883p+23") }})) + 0x800000) >> 24u;
    let rest = wide_fma(wide_from_int(-quarters), {{ doubles.double("0x1.921fb54442d18p+0") }}, widen(x));
    return Reduced(bitcast<u32>(quarters), rest);
}

// The mantissa of |x| times the 96 bits of 2/pi that decide the last two whole bits and the fraction.
fn reduce_large(x: f32) -> Reduced {
    let field = magnitude(x) >> 23u;
    let mantissa = ((magnitude(x) & 0x7fffffu) | SMALLEST_NORMAL) << (field & 7u);
    let first = vec4u(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u);
    let last = vec4u(first.w, 0xf534ddc0u, 0xdb629599u, 0x3c439041u);
    let even = select(first, vec4u(first.z, last.xyz), (field & 64u) != 0u);
    let words = select(even, vec4u(even.yzw, select(last.y, last.w, (field & 64u) != 0u)), (field & 32u) != 0u);
    let skip = field & 24u;
    let window = ((words.xyz << vec3u(skip)) << vec3u(8u)) | (words.yzw >> vec3u(24u - skip));
    let product = add64(vec2u(mul64(mantissa, window.z).y, mantissa * window.x), mul64(mantissa, window.y));
    let quarters = (product.y + 0x20000000u) >> 30u;
    let fraction = wide_from_bits(soft_from_long(product - vec2u(0u, quarters << 30u)));
    let rest = wide_mul(fraction, {{ doubles.double("0x1.921fb54442d18p-62") }});
    let negative = bitcast<i32>(x) < 0;
    return Reduced(select(quarters, 0u - quarters, negative), select(rest, wide_negate(rest), negative));
}

// The sine and the cosine.
fn libm_sincosf(x: f32) -> vec2f {
    var reduced: Reduced;
    if (magnitude(x) < bitcast<u32>(120.0f)) {
        reduced = reduce_small(x);
    } else {
        reduced = reduce_large(x);
    }
    let r = reduced.rest;
    let r2 = wide_mul(r, r);
    let r3 = wide_mul(r2, r);
    let r4 = wide_mul(r2, r2);
    let sine_low = wide_fma(r3, {{ doubles.double("-0x1.555545995a603p-3") }}, r);
    let sine_high = wide_fma(r2, {{ doubles.double("-0x1.994eb3774cf24p-13") }}, {{ doubles.double("0x1.1107605230bc4p-7") }});
    let cosine_first = wide_fma(r2, {{ doubles.double("-0x1.ffffffd0c621cp-2") }}, {{ doubles.double(1.0) }});
    let cosine_low = wide_fma(r4, {{ doubles.double("0x1.55553e1068f19p-5") }}, cosine_first);
    let cosine_high = wide_fma(r2, {{ doubles.double("0x1.99343027bf8c3p-16") }}, {{ doubles.double("-0x1.6c087e89a359dp-10") }});
    let sine = narrow(wide_fma(sine_high, wide_mul(r3, r2), sine_low));
    let cosine = narrow(wide_fma(cosine_high, wide_mul(r4, r2), cosine_low));

    var bits = bitcast<vec2u>(select(vec2f(sine, cosine), vec2f(cosine, negate(sine)), (reduced.quarters & 1u) != 0u));
    bits ^= vec2u((reduced.quarters & 2u) << 30u);
    bits = select(bits, bitcast<vec2u>(vec2f(x, 1.0)), magnitude(x) < bitcast<u32>(0x1p-12f));
    return bitcast<vec2f>(select(bits, vec2u(QUIET_NAN), magnitude(x) >= INFINITY));
}
