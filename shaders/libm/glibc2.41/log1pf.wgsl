// log1pf, correctly rounded as from glibc 2.41: in doubles, 1 + x = 2^k m, and a series in (m - 1) / (m + 1).
{{ use("libm/glibc2.41/ln2") }}

{# 2/21, 2/19, ... 2/3 #}
{% set series %}
      0x1.8618618618618p-4   0x1.af286bca1af28p-4   0x1.e1e1e1e1e1e1ep-4   0x1.1111111111111p-3
      0x1.3b13b13b13b14p-3   0x1.745d1745d1746p-3   0x1.c71c71c71c71cp-3   0x1.2492492492492p-2
      0x1.999999999999ap-2   0x1.5555555555555p-1
{% endset %}
{{ use("libm/polynomial", name="log_series", coefficients=series.split()) }}

// The inputs whose results lie too near the middle of two floats for a double to tell, and the ULPs that it misses by.
fn log1pf_correction(bits: u32) -> u32 {
    let up = any(vec4(bits) == vec4u(0x35400003u, 0x3710001bu, 0x65d890d3u, 0x6f31a8ecu)) || bits == 0xbb0ec8c4u;
    let down = any(vec3(bits) == vec3u(0x41078febu, 0xb53ffffdu, 0xb70fffe5u));
    return u32(up) - u32(down);
}

fn libm_log1pf(x: f32) -> f32 {
    let bits = bitcast<u32>(x);
    if (magnitude(x) < bitcast<u32>(0x1p-25f) || bits == INFINITY || is_nan(x)) {
        return x;
    }
    if (bits >= bitcast<u32>(-1.0f)) {
        return from_bits(select(QUIET_NAN, SIGN | INFINITY, bits == bitcast<u32>(-1.0f)));
    }
    let one = {{ doubles.double(1.0) }};
    let sum = wide_bits(wide_add(one, widen_normal(x)));
    let exponent = bitcast<i32>(sum.y - 0x3fe6a09eu) >> 20u;  // which leaves m between the roots of 1/2 and of 2
    let m = wide_from_bits(sum - vec2u(0u, bitcast<u32>(exponent) << 20u));
    let s = wide_div(wide_sub(m, one), wide_add(m, one));
    let z = wide_mul(s, s);
    let log_m = wide_add(wide_add(s, s), wide_mul(wide_mul(s, z), log_series(z)));
    let k = wide_from_int(exponent);
    let result = narrow(wide_add(wide_mul(k, ln2_high()), wide_add(wide_mul(k, ln2_low()), log_m)));
    return bitcast<f32>(bitcast<u32>(result) + log1pf_correction(bits));
}
