// ggml_compute_forward_soft_max, one workgroup to a row. A score is fma(slope, mask, a * scale).
// Whole registers take ggml's vector exp and are each added up in f32; the last elements take libm's expf.
// Those are summed in order in f64, then the sink, and the factor is f32(1 / sum).
{{ use("ops/row") }}
{{ use("view/store") }}
{{ use("libm/expf") }}
{{ use("arith/vexp") }}
{{ use("view/optional", view="mask") }}
{{ use("view/optional", view="sinks") }}
{{ use("ops/alibi") }}
{{ use("reduce/across_threads", name="max_of_threads", type="f32", combine="x86_max") }}
{{ use("reduce/register_sums", load="weight") }}
{{ use("reduce/ordered_sum", name="inverse_sum", load="register_sum", finish="inverse_with_sink(sum)", batch=1) }}
const HAS_ALIBI = {{ alibi }};

var<private> slope = 1.0;
var<private> sink_weight = 0.0;

fn score(row: u32, mask_row: u32, i: u32) -> f32 {
    let scaled = exact_mul(element(row, i), params.scale);
    if (!HAS_MASK) {
        return scaled;
    }
    let entry = mask_load(mask_row + i * mask_view().nb.x);
    if (HAS_ALIBI) {
        return exact_fma(slope, entry, scaled);
    }
    return exact_add(entry, scaled);
}

// The exponentials wait in `out` for their factor.
fn weight(out_row: u32, i: u32) -> f32 {
    return bitcast<f32>(out[out_row / 4u + i]);
}

fn inverse_with_sink(sum: Wide) -> Wide {
    return wide_div(widen(1.0), wide_add(sum, widen(sink_weight)));
}

fn kernel(group: u32, thread: u32) {
    let index = row_index(group);
    let row = address(params.a, index);
    let out_row = address(params.out, index);
    let count = params.a.ne.x;
    var mask_row = 0u;
    if (HAS_MASK) {
        mask_row = address(mask_view(), index % mask_view().ne);
    }
    slope = alibi_slope(index.z);

    // A NaN makes the whole row NaN whatever the maximum is, so the order of the maximum never shows.
    var max_score = from_bits(SIGN | INFINITY);
    for (var i = thread; i < count; i += THREADS) {
        max_score = x86_max(score(row, mask_row, i), max_score);
    }
    max_score = max_of_threads(thread, max_score);
    if (HAS_SINKS) {
        let sink = sinks_load(address(sinks_view(), vec4u(0u, 0u, index.z, 0u)));
        max_score = x86_max(max_score, sink);
        sink_weight = libm_expf(exact_sub(sink, max_score));
    }

    let in_registers = count - count % REGISTER;
    for (var i = thread; i < in_registers; i += THREADS) {
        out_store(out_row + i * 4u, vector_exp(exact_sub(score(row, mask_row, i), max_score)));
    }
    if (in_registers + thread < count) {
        let i = in_registers + thread;
        out_store(out_row + i * 4u, libm_expf(exact_sub(score(row, mask_row, i), max_score)));
    }
    storageBarrier();

    let scale = inverse_sum(thread, out_row, register_terms(count));
    storageBarrier();
    for (var i = thread; i < count; i += THREADS) {
        out_store(out_row + i * 4u, exact_mul(weight(out_row, i), scale));
    }
}
