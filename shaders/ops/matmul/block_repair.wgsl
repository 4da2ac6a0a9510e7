// Follows block_tiled: redoes each output that came out as NaN with exact arithmetic, and adds an odd block.
// Nearly always there is nothing to do, so a thread first looks at EACH outputs together.
{{ use("ops/matmul/block_plain", staged=false) }}

const EACH = {{ each }}u;

fn run(group: u32, thread: u32) {
    let ne = params.out.ne;
    // A workgroup takes part of one column.
    let part = unravel(group, vec4u(ceil_div(ne.x, EACH * THREADS), ne.yzw));
    let first = part.x * EACH * THREADS + thread;
    var wanted = summed_runs() * 32u < params.a.ne.x;
    {% call repeat("i", each) %}
    wanted |= is_nan(out[address(params.out, vec4u(min(first + i * THREADS, ne.x - 1u), part.yzw)) / 4u]);
    {% endcall %}
    for (var row = first; wanted && row < min(first + EACH * THREADS, ne.x); row += THREADS) {
        let index = vec4u(row, part.yzw);
        var total = out[address(params.out, index) / 4u];
        if (is_nan(total)) {
            total = whole_output(index);
        }
        store(index, add_odd_block(index, total));
    }
}
