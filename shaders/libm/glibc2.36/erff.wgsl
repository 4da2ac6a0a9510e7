// glibc 2.36's erff, in floats and unfused: a rational function for each of four ranges of |x|.
{{ use("libm/expf") }}
{{ use("libm/glibc2.36/horner") }}

// Coefficients from the highest power down. The denominator's last, a 1, is left out.
struct ErfRatio {
    top: array<vec4f, 2>,
    bottom: array<vec4f, 2>,
}

const ERF_NEAR_ZERO = ErfRatio(
    array(
        vec4f(0.0, 0.0, 0.0, -0x1.8ead62p-16),
        vec4f(-0x1.7a2912p-8, -0x1.d2a51ep-6, -0x1.4cd7d6p-2, 0x1.06eba8p-3),
    ),
    array(
        vec4f(0.0, 0.0, 0.0, -0x1.09c434p-18),
        vec4f(0x1.15dc92p-13, 0x1.4d022cp-8, 0x1.0a54c6p-4, 0x1.97779cp-2),
    ),
);
const ERF_NEAR_ONE = ErfRatio(
    array(
        vec4f(0.0, -0x1.1bf38p-9, 0x1.22a366p-5, -0x1.c63984p-4),
        vec4f(0x1.45fca8p-2, -0x1.7d241p-2, 0x1.a8d00ap-2, -0x1.359b8cp-9),
    ),
    array(
        vec4f(0.0, 0.0, 0x1.88b546p-7, 0x1.bedc26p-7),
        vec4f(0x1.02660ep-3, 0x1.2635cep-4, 0x1.14af0ap-1, 0x1.b3e662p-4),
    ),
);
const ERF_FAR = ErfRatio(
    array(
        vec4f(-0x1.3a0efcp+3, -0x1.452656p+6, -0x1.7135cep+7, -0x1.44cb18p+7),
        vec4f(-0x1.f300aep+5, -0x1.51e044p+3, -0x1.63416ep-1, -0x1.434126p-7),
    ),
    array(
        vec4f(-0x1.eeff2ep-5, 0x1.a47ef8p+2, 0x1.b28a3ep+6, 0x1.ad0216p+8),
        vec4f(0x1.42b192p+9, 0x1.b290dep+8, 0x1.1350c6p+7, 0x1.3a6b9cp+4),
    ),
);
const ERF_FARTHEST = ErfRatio(
    array(
        vec4f(0.0, -0x1.e384eap+8, -0x1.004616p+10, -0x1.3ec882p+9),
        vec4f(-0x1.4145d4p+7, -0x1.1c2096p+4, -0x1.993ba8p-1, -0x1.434124p-7),
    ),
    array(
        vec4f(0.0, -0x1.670e24p+4, 0x1.da874ep+8, 0x1.3f219cp+11),
        vec4f(0x1.8ffb76p+11, 0x1.802eb2p+10, 0x1.45cae2p+8, 0x1.e568b2p+4),
    ),
);

fn libm_erff(x: f32) -> f32 {
    if (magnitude(x) < bitcast<u32>(0x1p-28f)) {
        return exact_mul(exact_add(exact_mul(x, 16.0), exact_mul(x, 0x1.06eba8p+1)), 0.0625);
    }
    if (magnitude(x) >= bitcast<u32>(6.0f)) {
        return select(with_sign_of(x, 1.0), x, is_nan(x));
    }
    let size = absolute(x);
    let near_zero = greater(0.84375, size);
    let near_one = greater(1.25, size);
    var s = fast_mul(x, x);
    var c: ErfRatio;
    if (near_zero) {
        c = ERF_NEAR_ZERO;
    } else if (near_one) {
        s = fast_sub(size, 1.0);
        c = ERF_NEAR_ONE;
    } else {
        s = fast_div(1.0, s);
        c = ERF_FAR;
        if (greater(size, 0x1.6db6dap+1)) {
            c = ERF_FARTHEST;
        }
    }
    let bottom = fast_add(fast_mul(horner(s, horner(s, 0.0, c.bottom[0]), c.bottom[1]), s), 1.0);
    let ratio = fast_div(horner(s, horner(s, 0.0, c.top[0]), c.top[1]), bottom);
    if (near_zero) {
        return fast_add(fast_mul(ratio, x), x);
    }
    if (near_one) {
        return with_sign_of(x, fast_add(ratio, 0x1.b0ac16p-1));
    }
    // exp(-x^2) is taken in two parts, the first from a number whose square is exact.
    let short = bitcast<f32>(magnitude(x) & 0xfffff000u);
    let first = fast_sub(-0.5625, fast_mul(short, short));
    let second = fast_add(fast_mul(fast_sub(short, size), fast_add(short, size)), ratio);
    var product = 1.0;
    for (var part = 0u; part < 2u; part++) {
        product = fast_mul(product, libm_expf(select(first, second, part == 1u)));
    }
    return with_sign_of(x, fast_sub(1.0, fast_div(product, size)));
}
