// IEEE 754 binary32 in the cheapest form that this adapter does correctly.
//   exact_*  are right for every input.
//   fast_*   are right unless an operand or the result is subnormal. Their callers rule that out.

// Whether fast_* and exact_* differ.
const FLUSHES = {{ arithmetic.flushes and arithmetic.fma != "integer" }};

// Whether division starts with guess_quotient.
const PROVES_QUOTIENTS = {{ arithmetic.fma == "native" and arithmetic.divide != "native" }};

// A short kernel spends its time fetching its code, and each jump over a long routine costs a trip to memory.
// So it can run speculatively, with every slow path folded away, and then again if it needed one.
var<private> speculating: bool;
var<private> needs_retry: bool;

// Whether to take a rare, slow path now. While speculating, the need is only noted.
fn takes_slow_path(needed: bool) -> bool {
    needs_retry |= needed;
    return needed && !speculating;
}

// NaN in place of a value that is too small for fast_*. Results that come out as NaN are redone with exact_*.
fn poison_below(x: f32, exponent: i32) -> f32 {
    return select(x, from_bits(QUIET_NAN), FLUSHES && is_below(x, exponent));
}

{% if arithmetic.uses_f64 %}
fn hold_f64(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) | u64(params.zero));
}
{% endif %}

{% if arithmetic.fma == "integer" %}
fn fast_add(a: f32, b: f32) -> f32 { return soft_add(a, b); }
fn fast_mul(a: f32, b: f32) -> f32 { return soft_mul(a, b); }
fn from_int(value: i32) -> f32 { return soft_from_int(value); }
{% else %}
fn fast_add(a: f32, b: f32) -> f32 { return hold(a + b); }
fn fast_mul(a: f32, b: f32) -> f32 { return hold(a * b); }
fn from_int(value: i32) -> f32 { return f32(value); }
{% endif %}

fn fast_sub(a: f32, b: f32) -> f32 {
    return fast_add(a, negate(b));
}

fn fast_fma(a: f32, b: f32, c: f32) -> f32 {
{% if arithmetic.fma == "native" %}
    return fma(a, b, c);
{% elif arithmetic.fma == "f64" %}
    // The product is exact in f64. The sum is rounded to odd, so that narrowing it does not round twice.
    let product = f64(a) * f64(b);
    let sum = hold_f64(product + f64(c));
    let from_c = hold_f64(sum - product);
    let error = hold_f64(product - hold_f64(sum - from_c)) + hold_f64(f64(c) - from_c);
    let bits = bitcast<u64>(sum);
    let overshot = (bits ^ bitcast<u64>(error)) >> 63u;
    return hold(f32(bitcast<f64>(select(bits, (bits - overshot) | 1lu, abs(error) > 0.0lf))));
{% else %}
    return soft_fma(a, b, c);
{% endif %}
}

// fast_mul in one instruction, for a product that goes straight into an fma or another product.
// It needs no `hold`: it is already an fma, with -0, so nothing can fuse it further.
fn fast_factor(a: f32, b: f32) -> f32 {
    return {{ "fma(a, b, from_bits(SIGN))" if arithmetic.fma == "native" else "fast_mul(a, b)" }};
}

struct Guess {
    quotient: f32,
    proved: bool,
}

// A quotient from the adapter's rough reciprocal, and whether its remainder proves that it is correctly rounded.
// Where division is not exact but fma is, this spares nearly every quotient the slow path, and trusts only the fma.
fn guess_quotient(a: f32, b: f32) -> Guess {
{% if arithmetic.fma == "native" and arithmetic.divide != "native" %}
    let reciprocal = 1.0 / b;
    let rough = fast_factor(a, reciprocal);
    let quotient = hold(fma(fma(-b, rough, a), reciprocal, rough));
    // |b| times half the gap below the quotient. It is not a normal number if anything was flushed or overflowed.
    let limit = bitcast<u32>(fast_factor(abs(b), bitcast<f32>((bitcast<u32>(quotient) - 1u) & INFINITY)) * 0x1p-24);
    return Guess(quotient, max(magnitude(fma(-b, quotient, a)), SMALLEST_NORMAL) < limit && limit < INFINITY);
{% else %}
    return Guess();
{% endif %}
}

fn plain_div(a: f32, b: f32) -> f32 {
{% if arithmetic.divide == "native" %}
    return hold(a / hold(b));
{% elif arithmetic.divide == "f64" %}
    return hold(f32(hold_f64(f64(a) / f64(hold(b)))));
{% else %}
    return soft_div(a, b);
{% endif %}
}

fn fast_div(a: f32, b: f32) -> f32 {
    let guess = guess_quotient(a, hold(b));
    if (guess.proved) {
        return guess.quotient;
    }
    return plain_div(a, b);
}

fn fast_sqrt(a: f32) -> f32 {
{% if arithmetic.divide == "native" %}
    return hold(sqrt(a));
{% elif arithmetic.divide == "f64" %}
    return hold(f32(hold_f64(sqrt(f64(a)))));
{% else %}
    return soft_sqrt(a);
{% endif %}
}

// Whether flushing may have made this product or quotient of a and b wrong.
fn may_be_flushed(result: f32, a: f32, b: f32) -> bool {
    let underflowed = (magnitude(result) < SMALLEST_NORMAL) & (magnitude(a) != 0u) & (magnitude(b) != 0u);
    return is_subnormal(a) | is_subnormal(b) | underflowed;
}

fn exact_add(a: f32, b: f32) -> f32 {
    // From 2^-103 up, floats are multiples of the smallest normal, and so is their sum.
    if (takes_slow_path(FLUSHES && (is_below(a, -103) | is_below(b, -103)))) {
        return soft_add(a, b);
    }
    return fast_add(hold(a), hold(b));
}

fn exact_sub(a: f32, b: f32) -> f32 {
    return exact_add(a, negate(b));
}

fn exact_mul(a: f32, b: f32) -> f32 {
    let result = fast_mul(hold(a), hold(b));
    if (takes_slow_path(FLUSHES && may_be_flushed(result, a, b))) {
        return soft_mul(a, b);
    }
    return result;
}

// What fast_factor stands for, in a file that is used with its fast copy.
fn exact_factor(a: f32, b: f32) -> f32 {
    return exact_mul(a, b);
}

fn exact_fma(a: f32, b: f32, c: f32) -> f32 {
    let result = hold(fast_fma(hold(a), hold(b), hold(c)));
    if (takes_slow_path(FLUSHES && (may_be_flushed(result, a, b) | is_subnormal(c)))) {
        return soft_fma(a, b, c);
    }
    return result;
}

// Neither zero nor NaN.
fn is_plain_divisor(b: f32) -> bool {
    return magnitude(b) - 1u < INFINITY;
}

fn exact_div(a: f32, b: f32) -> f32 {
    let guess = guess_quotient(hold(a), hold(b));
    if (guess.proved) {
        return guess.quotient;
    }
    // A zero dividend is common and is never proved, so it is kept off the slow path.
    if (PROVES_QUOTIENTS && !takes_slow_path(magnitude(a) != 0u || !is_plain_divisor(b))) {
        return bitcast<f32>((bitcast<u32>(a) ^ bitcast<u32>(b)) & SIGN);
    }
    let result = plain_div(hold(a), b);
    if (takes_slow_path(FLUSHES && may_be_flushed(result, a, b))) {
        return soft_div(a, b);
    }
    return result;
}

fn exact_sqrt(a: f32) -> f32 {
    if (takes_slow_path(FLUSHES && is_subnormal(a))) {
        return soft_sqrt(a);
    }
    return fast_sqrt(a);
}
