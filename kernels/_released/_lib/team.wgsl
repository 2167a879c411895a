{# Defines `fn fold_team(own, thread, member)`, which combines the values of a team of `size` threads
   (a power of two) that are `stride` apart. Member 0 gets the result. Every thread must call it. #}
{% macro team_fold(type, combine, size, stride) %}
{% if size > 1 %}
var<workgroup> team_values: array<{{ type }}, THREADS>;
{% endif %}

fn fold_team(own: {{ type }}, thread: u32, member: u32) -> {{ type }} {
    var value = own;
    {# Wide steps, because a barrier costs more than a load. #}
    {% set left = namespace(count=size) %}
    {% for _ in range(3) if left.count > 1 %}
    {% set fan_in = [left.count, 16] | min %}
    if member < {{ left.count }}u { team_values[thread] = value; }
    workgroupBarrier();
    {% set left.count = left.count // fan_in %}
    if member < {{ left.count }}u {
        {% for other in range(1, fan_in) %}
        value = {{ combine }}(value, team_values[thread + {{ other * left.count * stride }}u]);
        {% endfor %}
    }
    {% endfor %}
    return value;
}
{% endmacro %}
