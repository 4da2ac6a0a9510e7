// The last pass of a norm: out = (a - mean) * scale, with several loads in flight.
{{ use("view/store") }}

fn scale_row(thread: u32, index: vec4u, centred: bool, mean: f32, scale: f32) {
    let row = address(params.a, index);
    let count = params.a.ne.x;
    for (var first = thread; first < count; first += 4u * THREADS) {
{% for i in range(4) %}
        var x{{ i }} = element(row, min(first + {{ i }}u * THREADS, count - 1u));
{% endfor %}
{% for i in range(4) %}
        if (first + {{ i }}u * THREADS < count) {
            if (centred) {
                x{{ i }} = exact_sub(x{{ i }}, mean);
            }
            out_store(address(params.out, index) + (first + {{ i }}u * THREADS) * params.out.nb.x, exact_mul(x{{ i }}, scale));
        }
{% endfor %}
    }
}
