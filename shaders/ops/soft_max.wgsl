// ggml_compute_forward_soft_max, one workgroup to a row. A score is fma(slope, mask, a * scale).
// Whole registers take ggml's vector exp and are each added up in f32; the last elements take libm's expf.
// Those are summed in order in f64, then the sink, and the factor is f32(1 / sum).
{{ use("ops/row") }}
{{ use("view/store") }}
{{ use("libm/expf") }}
{{ use("arith/vexp") }}
{% for name in ("mask", "sinks") if name in types %}
{{ use("view/load", view=name) }}
{% endfor %}
{{ use("ops/alibi") if alibi else "" }}

var<private> slope = 1.0;
var<private> sink_weight = 0.0;

fn score(row: u32, mask_row: u32, i: u32) -> f32 {
    let scaled = exact_mul(element(row, i), params.scale);
{% if "mask" in types %}
    let masking = mask_load(mask_row + i * params.mask.nb.x);
    return {{ "exact_fma(slope, masking, scaled)" if alibi else "exact_add(masking, scaled)" }};
{% else %}
    return scaled;
{% endif %}
}

// The exponentials wait in `out` for their factor.
fn weight(out_row: u32, i: u32) -> f32 {
    return bitcast<f32>(out[out_row / 4u + i]);
}

// A NaN makes the whole row NaN whatever the maximum is, so the order of the maximum never shows.
{{ use("reduce/across_threads", name="peak_of_threads", type="f32", combine="x86_max") }}
{{ use("reduce/register_sums", load="weight") }}
{{ use("reduce/ordered_sum", name="factor", load="register_sum", finish="wide_div(widen(1.0), wide_add(sum, widen(sink_weight)))", batch=1) }}

fn run(group: u32, thread: u32) {
    let index = row_index(group);
    let row = address(params.a, index);
    let out_row = address(params.out, index);
    let count = params.a.ne.x;
    let mask_row = {{ "address(params.mask, index % params.mask.ne)" if "mask" in types else "0u" }};
{% if alibi %}
    slope = alibi_slope(params.first_head + index.z);
{% endif %}

    var peak = from_bits(SIGN | INFINITY);
    for (var i = thread; i < count; i += THREADS) {
        peak = x86_max(score(row, mask_row, i), peak);
    }
    peak = peak_of_threads(thread, peak);
{% if "sinks" in types %}
    let sink = sinks_load(address(params.sinks, vec4u(0u, 0u, index.z, 0u)));
    peak = x86_max(peak, sink);
    sink_weight = libm_expf(exact_sub(sink, peak));
{% endif %}

    let in_registers = count - count % {{ vector }}u;
    for (var i = thread; i < in_registers; i += THREADS) {
        out_store(out_row + i * 4u, vector_exp(exact_sub(score(row, mask_row, i), peak)));
    }
    if (in_registers + thread < count) {
        let i = in_registers + thread;
        out_store(out_row + i * 4u, libm_expf(exact_sub(score(row, mask_row, i), peak)));
    }
    storageBarrier();

    let scale = factor(thread, out_row, register_terms(count));
    storageBarrier();
    for (var i = thread; i < count; i += THREADS) {
        out_store(out_row + i * 4u, exact_mul(weight(out_row, i), scale));
    }
}
