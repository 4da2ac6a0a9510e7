// Every element-wise op: the file in elementwise/ that `formula` names says which ggml function it mirrors.
// A thread applies the formula to WIDTH adjacent elements: 16 bytes of `a`, or one element.
{{ use("view/convert", view="out") }}
{{ use(formula.file) }}

const WIDTH = {{ width }}u;
{% set integers = formula.name == "div_integers" %}

// NAME_fetch(at) loads all that the thread needs of an operand, and NAME_element(words, k) decodes its kth element.
{% for name, type in types.items() if name in ("a", "b") %}
{{ use("view/convert", view=name) }}
{% if width == 1 or (name == "b" and one_b) %}
{{ use("view/load_bits", view=name) }}
fn {{ name }}_fetch(at: u32) -> u32 { return {{ name }}_load_bits(at); }
fn {{ name }}_bits(word: u32, k: u32) -> u32 { return word; }
alias Words_{{ name }} = u32;
{% else %}
{{ binding(name, "vec4u") }}
alias Words_{{ name }} = array<vec4u, 2>;  // the second is for F32 beside a 16-bit type
fn {{ name }}_fetch(at: u32) -> Words_{{ name }} {
    return array({{ name }}[at / 16u], {{ name ~ "[at / 16u + 1u]" if width * type.size > 16 else "vec4u()" }});
}
fn {{ name }}_bits(words: Words_{{ name }}, k: u32) -> u32 {
    let byte = k * {{ type.size }}u;
    return select(words[0], words[1], byte >= 16u)[byte / 4u % 4u] >> (byte % 4u * 8u);
}
{% endif %}
fn {{ name }}_element(words: Words_{{ name }}, k: u32) -> {{ "i32" if integers else "f32" }} {
{% if integers %}
    return extractBits(bitcast<i32>({{ name }}_bits(words, k)), 0u, {{ type.size * 8 }}u);
{% else %}
    return {{ name }}_decode({{ name }}_bits(words, k));
{% endif %}
}
{% endfor %}

const OUT_SIZE = {{ types.out.size }}u;
{% if width == 1 %}
{{ use("view/store_bits") }}
fn out_put(at: u32, words: array<vec4u, 2>) {
    out_store_bits(at, words[0].x);
}
{% else %}
{{ binding("out", "vec4u") }}
fn out_put(at: u32, words: array<vec4u, 2>) {
    out[at / 16u] = words[0];
    if (WIDTH * OUT_SIZE > 16u) {
        out[at / 16u + 1u] = words[1];
    }
}
{% endif %}

// As unravel, but it branches on the shape, so all threads go one way. Contiguous tensors come as one row.
fn index_of(n: u32, ne: vec4u) -> vec4u {
    if (ne.y == 1u) {
        return vec4u(n, 0u, 0u, 0u);
    }
    if (ne.z == 1u) {
        return vec4u(n % ne.x, n / ne.x, 0u, 0u);
    }
    return unravel(n, ne);
}

fn kernel(group: u32, thread: u32) {
    let first = (group * THREADS + thread) * WIDTH;
    if (first >= params.count) {
        return;
    }
    let index = index_of(first, params.out.ne);
    let xs = a_fetch(address(params.a, index));
{% if "b" in types %}
    var repeated = index;
    if (any(params.b.ne != params.out.ne)) {
        repeated %= params.b.ne;
    }
    let ys = b_fetch(address(params.b, repeated));
{% endif %}
    var words = array<vec4u, 2>();
    {% call repeat("k", width) %}
    {% set operands = ["a_element(xs, k)"] + (["b_element(ys, k)"] if "b" in types else []) %}
    let result = {{ formula.call(*operands, in_tail=in_tail | lower) }};
    let bits = {{ "bitcast<u32>" if integers else "out_encode" }}(result) & (~0u >> (32u - OUT_SIZE * 8u));
    let byte = k * OUT_SIZE;
    words[byte / 16u][byte / 4u % 4u] |= bits << (byte % 4u * 8u);
    {% endcall %}
    out_put(address(params.out, index), words);
}
