// Tries each operation of the arithmetic layer on one triple of inputs. runtime/probe.py names the columns.
{{ use("arith/wide") }}
{{ binding("inputs", "vec4u") }}
{{ binding("out", "f32") }}

// A double near x, whose lower bits are filled from `bits`.
fn full(x: f32, bits: u32) -> Wide {
    return wide_from_bits(soft_widen(x) | vec2u(select(bits >> 3u, 0u, magnitude(x) - 1u >= INFINITY - 1u), 0u));
}

// Every bit of a double counts in this float, which is never NaN unless the double is.
fn folded(x: Wide) -> f32 {
    let bits = wide_bits(x);
    let mixed = bits.x ^ bits.y;
    return bitcast<f32>(select((mixed ^ (mixed >> 2u)) & ~0x40000000u, QUIET_NAN, wide_is_nan(bits)));
}

fn kernel(group: u32, thread: u32) {
    let row = group * THREADS + thread;
    if (row >= params.out.ne.y) {
        return;
    }
    let bits = inputs[row];
    let a = bitcast<f32>(bits.x);
    let b = bitcast<f32>(bits.y);
    let c = bitcast<f32>(bits.z);
    let wide_a = full(a, bits.y);
    let wide_b = full(b, bits.z);
    let results = array(
        exact_add(a, b),
        exact_mul(a, b),
        exact_fma(a, b, c),
        exact_add(exact_mul(a, b), c),
        exact_sub(exact_add(a, b), a),
        exact_add(exact_mul(a, b), exact_mul(a, c)),
        from_int(bitcast<i32>(bits.x) >> (bits.y & 31u)),
        // The fast kernels count on a NaN to reach the result.
        from_int(i32(is_nan(fast_add(fast_fma(fast_mul(from_bits(QUIET_NAN), a), b, c), b)))),
        exact_div(a, b),
        exact_sqrt(a),
        round_to_half(a),
        from_half(bits.x),
        narrow(wide_add(wide_add(widen(a), widen(b)), widen(c))),
        folded(wide_mul(wide_a, wide_b)),
        folded(wide_div(wide_a, wide_b)),
        folded(wide_from_int(bitcast<i32>(bits.x) >> (bits.y & 31u))),
        folded(wide_fma(wide_a, wide_b, full(c, bits.x))),
    );
    {% for column in range(columns) %}
    out[row * {{ columns }}u + {{ column }}u] = results[{{ column }}];
    {% endfor %}
}
