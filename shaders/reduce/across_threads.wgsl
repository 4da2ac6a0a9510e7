// Defines `name`(thread, value), which joins all threads' values of a `type` with the function `combine`, in no
// particular order. Every thread of the workgroup must call it, and gets the result.
const_assert THREADS == (THREADS & 0x554u);  // a power of four
var<workgroup> {{ name }}_values: array<{{ type }}, THREADS>;

fn {{ name }}(thread: u32, value: {{ type }}) -> {{ type }} {
    var part = value;
    {{ name }}_values[thread] = value;
    for (var count = no_unroll(THREADS / 4u); count > 0u; count /= 4u) {
        workgroupBarrier();
        if (thread < count) {
            let others = {{ combine }}({{ name }}_values[thread + 2u * count], {{ name }}_values[thread + 3u * count]);
            part = {{ combine }}({{ combine }}(part, {{ name }}_values[thread + count]), others);
            {{ name }}_values[thread] = part;
        }
    }
    return workgroupUniformLoad(&{{ name }}_values[0]);
}
