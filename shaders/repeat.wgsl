{# A loop of a fixed count. It is written out where `unroll` is set, so that its indices become constants. #}
{% macro repeat(name, count) %}
{% if unroll %}
{% for index in range(count) %}
{ let {{ name }} = {{ index }}u;
{{ caller() }}}
{% endfor %}
{% else %}
for (var {{ name }} = 0u; {{ name }} < {{ count }}u; {{ name }}++) {
{{ caller() }}}
{% endif %}
{% endmacro %}
