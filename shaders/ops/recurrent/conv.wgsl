// ggml_compute_forward_ssm_conv: a window of a channel's inputs times its kernel, summed in order.
{{ use("ops/serial_sum") }}
{{ use("view/load", view="windows") }}
{{ use("view/load", view="kernels") }}
{{ use("view/store") }}

// Here `out` is (token, channel, sequence). A thread takes `params.each` tokens: neighbouring threads
// write neighbouring channels, and each uses up the cache lines that it reads.
fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    let at = unravel(group * THREADS + thread, vec4u(ne.y, ceil_div(ne.x, params.each), ne.z, 1u));
    if (at.w > 0u) {
        return;
    }
    let width = params.kernels.ne.x;
    let taps = address(params.kernels, vec4u(0u, at.x, 0u, 0u));
    for (var token = at.y * params.each; token < min((at.y + 1u) * params.each, ne.x); token++) {
        let index = vec4u(token, at.x, at.z, 0u);
        let window = address(params.windows, index);
        var sum = from_bits(0u);
        for (var i = 0u; i < width; i++) {
            sum = add_product(sum, windows_load(window + 4u * i), kernels_load(taps + 4u * i), i >= params.rounded);
        }
        out_store(address(params.out, index), sum);
    }
}
