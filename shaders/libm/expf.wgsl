// glibc 2.36's expf, as built for x86-64 with FMA: in doubles, x = (steps + r) ln(2) / 32, and a cubic in r.
{{ use("libm/exp2") }}

fn libm_expf(x: f32) -> f32 {
    // From 104 on, the result is zero or infinity, and this keeps the steps in range.
    let bounded = widen(bitcast<f32>((bitcast<u32>(x) & SIGN) | min(magnitude(x), bitcast<u32>(104.0f))));
    let steps_per_unit = {{ doubles.double("0x1.71547652b82fep+5") }};
    let rounder = {{ doubles.double("0x1.8p+52") }};  // a sum with this has a whole number in its low word
    let steps = wide_fma(bounded, steps_per_unit, rounder);
    let r = wide_fma(bounded, steps_per_unit, wide_sub(rounder, steps));
    let cubic = array(
        {{ doubles.double("0x1.62e42ff0c52d6p-6") }},
        {{ doubles.double("0x1.ebfce50fac4f3p-13") }},
        {{ doubles.double("0x1.c6af84b912394p-20") }},
    );
    return select(libm_exp2_steps(wide_bits(steps).x, r, cubic), x, is_nan(x));
}
