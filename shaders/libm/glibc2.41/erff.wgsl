// erff, correctly rounded as from glibc 2.41: in doubles, |x| times a polynomial in x^2 / 8 - 1.

{# The interpolant of erf(x) / x at 30 Chebyshev nodes, for |x| up to 4. It is within 2^-62. #}
{% set interpolant %}
    -0x1.0aea43c7e1374p-32  0x1.05023ee0de3b5p-30 -0x1.ea364033e8f1bp-30  0x1.a625455973945p-28
    -0x1.c5e03b56a51a8p-26  0x1.7980eb7b0550fp-24 -0x1.21b9cea5adef1p-22  0x1.bafc888241c90p-21
    -0x1.47444a4a1a4a2p-19  0x1.cd6aaa7b79215p-18 -0x1.3728169dc20fdp-16  0x1.913d534d36fafp-15
    -0x1.ed8ac74d0fc95p-14  0x1.20ef7627e8655p-12 -0x1.41606b1648eebp-11  0x1.52d98ccb291c3p-10
     -0x1.51ee6c72c23e3p-9   0x1.3e151489766b4p-8  -0x1.1a023db4ebcc5p-7   0x1.d635292cb29c0p-7
     -0x1.7034f9b43cc01p-6   0x1.0ed52c03dee75p-5  -0x1.76e8649bebc19p-5   0x1.ea97f14b420bbp-5
     -0x1.3215d8b745a7ap-4   0x1.717efc78457e7p-4  -0x1.b92e95c19360ep-4   0x1.0dabaf0613e2ap-3
     -0x1.69a0ccda3df49p-3   0x1.6a040781a499cp-2
{% endset %}
{{ use("libm/polynomial", name="erf_over_x", coefficients=interpolant.split()) }}

fn libm_erff(x: f32) -> f32 {
    let bounded = widen(bitcast<f32>(min(magnitude(x), bitcast<u32>(4.0f))));  // where it has rounded to 1
    let t = wide_sub(wide_mul(wide_mul(bounded, bounded), {{ doubles.double(0.125) }}), {{ doubles.double(1.0) }});
    // At this one input, the result lies too near the middle of two floats for a double to tell.
    let bits = bitcast<u32>(narrow(wide_mul(bounded, erf_over_x(t)))) + u32(magnitude(x) == 0x3940ead6u);
    return select(with_sign_of(x, bitcast<f32>(bits)), x, is_nan(x));
}
