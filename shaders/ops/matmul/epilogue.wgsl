// Stores a final sum after the element-wise ops that follow the product, each rounded as it is when it runs alone.
// ops/matmul/epilogue.py supplies them.
{% for formula in epilogue %}
{{ use(formula.file) }}
{% if formula.kind == "binary" %}
{{ use("view/load", view="operand%d" % loop.index0) }}
{% endif %}
{% endfor %}

fn finish(index: vec4u, sum: f32) {
    var value = sum;
{% if epilogue %}
    let number = params.first_element + (address(params.out, index) - params.out.start) / 4u;
{% endif %}
{% for formula in epilogue %}
{% if formula.kind == "binary" %}
    {% set i = loop.index0 %}
    let element{{ i }} = number / params.repeats{{ i }} % params.operand{{ i }}.ne.x;
    let at{{ i }} = address(params.operand{{ i }}, vec4u(element{{ i }}, 0u, 0u, 0u));
    value = {{ formula.call("value", "operand%d_load(at%d)" % (i, i)) }};
{% else %}
    value = {{ formula.call("value") }};
{% endif %}
{% endfor %}
    store(index, value);
}
