// A polynomial in doubles, as the function `name`, with each product rounded. `coefficients` are hexadecimal, from
// the highest power down.
{{ use("arith/wide") }}
{% set first, rest = coefficients[0], coefficients[1:] %}

fn {{ name }}(x: Wide) -> Wide {
    var sum = {{ doubles.double(first) }};
{% if arithmetic.wide == "integer" %}
    // Unrolled, these long routines would take seconds to compile.
    var rest = array(
    {% for coefficient in rest %}
        {{ doubles.double(coefficient) }},
    {% endfor %}
    );
    for (var step = 0u; step < {{ rest | length }}u; step++) {
        sum = wide_add(wide_mul(sum, x), rest[step]);
    }
{% else %}
    {% for coefficient in rest %}
    sum = wide_add(wide_mul(sum, x), {{ doubles.double(coefficient) }});
    {% endfor %}
{% endif %}
    return sum;
}
