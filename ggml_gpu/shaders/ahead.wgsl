// What the spare workgroups of fusion/lookahead.py do: they load each element of `ahead`, and keep none.
{{ binding("ahead") }}

fn read_ahead(group: u32, thread: u32) {
    let ne = params.ahead.ne;
    var seen = 0u;
{% for i in range(8) %}
    {
        let n = min((group * 8u + {{ i }}u) * THREADS + thread, ne.x * ne.y - 1u);
        seen ^= ahead[address(params.ahead, vec4u(n % ne.x, n / ne.x, 0u, 0u)) / 4u];
    }
{% endfor %}
    // This never happens, but the compiler cannot know, and so keeps the loads.
    if ((seen & params.zero) != 0u) {
        ahead[0] = seen;
    }
}
