// Tries each operation of the arithmetic layer on one triple of inputs. runtime/probe.py names the columns.
{% include "arith/wide.wgsl" %}
{{ binding("inputs", "vec4u") }}
{{ binding("out", "f32") }}

fn run(group: u32, thread: u32) {
    let row = group * THREADS + thread;
    if (row >= params.out.ne.y) {
        return;
    }
    let bits = inputs[row];
    let a = bitcast<f32>(bits.x);
    let b = bitcast<f32>(bits.y);
    let c = bitcast<f32>(bits.z);
    let results = array(
        exact_add(a, b),
        exact_mul(a, b),
        exact_fma(a, b, c),
        exact_add(exact_mul(a, b), c),
        exact_sub(exact_add(a, b), a),
        from_int(bitcast<i32>(bits.x) >> (bits.y & 31u)),
        // The fast kernels count on a NaN to reach the result.
        from_int(i32(is_nan(fast_add(fast_fma(fast_mul(from_bits(QUIET_NAN), a), b, c), b)))),
        exact_div(a, b),
        exact_sqrt(a),
        round_to_half(a),
        from_half(bits.x),
        narrow(wide_add(wide_add(widen(a), widen(b)), widen(c))),
    );
    {% for column in range(columns) %}
    out[row * {{ columns }}u + {{ column }}u] = results[{{ column }}];
    {% endfor %}
}
