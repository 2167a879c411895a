{# Defines `fn NAME(index: u32) -> u32`: where an element of a view with these axes is in its buffer. #}
{% macro placing(name, axes, offset=0) %}
// The divisors are constants, so they become multiplications. A negative stride wraps round.
fn {{ name }}(index: u32) -> u32 {
    var rest = index;
    var at = {{ offset }}u;
    {% for axis in axes[1:] | reverse %}
    at += rest % {{ axis.length }}u * {{ axis.stride % 4294967296 }}u;
    rest /= {{ axis.length }}u;
    {% endfor %}
    return at + rest * {{ axes[0].stride % 4294967296 }}u;
}
{% endmacro %}
