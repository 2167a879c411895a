{# A cell is 1, 2 or 4 neighbouring elements, each as its bits in a u32. Pairs of float16 are unpacked from
   words and packed again, so that no adapter needs the shader-f16 feature. #}
{% macro vector(scalar, lanes) %}{{ scalar if lanes == 1 else "vec%d<%s>" % (lanes, scalar) }}{% endmacro %}

{# Defines `fn get_name(i)`: cell i of the binding. #}
{% macro reader(name, half, lanes) %}
fn get_{{ name }}(i: u32) -> {{ vector("u32", lanes) }} {
    {% if not half %}
    return load_{{ name }}(i);
    {% elif lanes == 1 %}
    return (load_{{ name }}(i / 2u) >> (i % 2u * 16u)) & 0xffffu;
    {% elif lanes == 2 %}
    let word = load_{{ name }}(i);
    return vec2(word & 0xffffu, word >> 16u);
    {% else %}
    let words = load_{{ name }}(i);
    return vec4(words.x & 0xffffu, words.x >> 16u, words.y & 0xffffu, words.y >> 16u);
    {% endif %}
}
{% endmacro %}

{# Defines `fn put_name(i, cell)`. `native` stores a lone float16 by value, which may change a NaN's payload. #}
{% macro writer(name, half, lanes, native=false) %}
fn put_{{ name }}(i: u32, cell: {{ vector("u32", lanes) }}) {
    {% if not half %}
    store_{{ name }}(i, cell);
    {% elif lanes == 1 and native %}
    store_{{ name }}(i, f16(unpack2x16float(cell).x));
    {% elif lanes == 1 %}
    // Another thread owns the word's other half.
    let shift = i % 2u * 16u;
    and_{{ name }}(i / 2u, ~(0xffffu << shift));
    or_{{ name }}(i / 2u, cell << shift);
    {% elif lanes == 2 %}
    store_{{ name }}(i, cell.x | (cell.y << 16u));
    {% else %}
    store_{{ name }}(i, cell.xz | (cell.yw << vec2(16u)));
    {% endif %}
}
{% endmacro %}
