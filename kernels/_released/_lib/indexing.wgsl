{# Defines `fn name(i)`: where element i of a view is in its buffer. Divisors are constants, so they become multiplies. #}
{% macro locate(name, axes, offset=0) %}
fn {{ name }}(i: u32) -> u32 {
    var rest = i;
    var at = {{ offset }}u;
    {% for axis in axes | reverse %}
    {% set step = "rest" if loop.last else "(rest %% %du)" % axis.length %}
    at {{ "-" if axis.stride < 0 else "+" }}= {{ step }} * {{ axis.stride | abs }}u;
    {% if not loop.last %}
    rest /= {{ axis.length }}u;
    {% endif %}
    {% endfor %}
    return at;
}
{% endmacro %}

{# Defines `fn put_name(i, words)` for a vec4<u32> binding of `count` words, whose last vector may be partial. #}
{% macro vector_writer(name, count) %}
fn put_{{ name }}(i: u32, words: vec4<u32>) {
    if i < {{ count // 4 }}u {
        store_{{ name }}(i, words);
    }
    {% if count % 4 %}
    if i == {{ count // 4 }}u {
        {% for lane in range(count % 4) %}
        store_lane_{{ name }}(i, {{ lane }}u, words[{{ lane }}]);
        {% endfor %}
    }
    {% endif %}
}
{% endmacro %}
