// The product of ggml_compute_forward_conv_2d, in float_order's order, for so few channels that most of a tile would
// be idle. A thread takes one pixel and a few quads of channels. It sums one chain after another, and adds each to
// those before it as float_fold does.
{{ binding("out", "f32") }}
{{ use("ops/matmul/float_order") }}
{{ use("ops/matmul/float_parts") }}
{{ use("ops/conv/gather") }}
{{ binding("a_panels", "vec4f") }}

const QUADS = {{ quads }}u;
alias Sums = array<vec4f, QUADS>;

fn kernel(group: u32, thread: u32) {
    let ne = params.out.ne;
    let at = unravel(group, vec4u(parts(), ceil_div(ne.x, 4u * QUADS), ceil_div(ne.y, THREADS), ne.z));
    let first_leaf = at.x;
    let quad = at.y * QUADS;
    let pixel = at.z * THREADS + thread;
    let corner = corner_of(pixel, at.w);
    let weights = quad / 32u * chains() * params.padded * 32u + quad % 32u;

    var subtrees: array<Sums, LEVELS>;
    var count = 0u;
    for (var leaf = 0u; leaf < leaves(); leaf++) {
        var sums: Sums;
        {% call repeat("q", quads) %}
        sums[q] = vec4f(from_bits(0u));
        {% endcall %}
        // Chains are padded to a multiple of four steps.
        for (var step = 0u; step < params.longest; step += 4u) {
            {% call repeat("i", 4) %}
            let item = (first_leaf + leaf) * params.padded + step + i;
            let element = guarded_element(corner + taps[item]);
            {% call repeat("q", quads) %}
            sums[q] = step4(a_panels[weights + item * 32u + q], element, sums[q]);
            {% endcall %}
            {% endcall %}
        }
        for (var merge = merges(leaf); merge > 0u; merge--) {
            count--;
            {% call repeat("q", quads) %}
            sums[q] = add4(subtrees[count][q], sums[q]);
            {% endcall %}
        }
        subtrees[count] = sums;
        count++;
    }
    for (var i = 0u; i < 4u * QUADS; i++) {
        store_part(vec4u(4u * quad + i, pixel, at.w, 0u), first_leaf, subtrees[0][i / 4u][i % 4u]);
    }
}
