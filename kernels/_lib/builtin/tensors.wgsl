{# The one template behind every built-in shader. For each Access of tensors.py, under its name there, it defines:

   fn get_NAME(at: vec4u) -> vec4<T>                            four elements
   fn one_NAME(at: u32) -> T                                    one element
   fn view_NAME(first: u32) -> vec4<T>                          of a view: four elements, from a multiple of four
   fn place_NAME(index: u32) -> u32                             of a view: where an element is in the buffer
   fn put_NAME(at: vec4u, values: vec4<T>, wanted: vec4<bool>)  of a tensor that is written

   T is f32 for both kinds of float. A read past a tensor's end gives any value. An aligned tensor heeds only
   `at.x` and `wanted.x`, and leaves out what lies past its end. #}
{% from "_lib/builtin/places.wgsl" import placing %}
const LANES = vec4u(0u, 1u, 2u, 3u);
{% include "_lib/builtin/halves.wgsl" %}
{% for name, each in tensors.items() %}
{% set four = "vec4<%s>" % each.scalar %}
{% set buffer = name ~ "_buffer" %}

{% if not each.writes %}
fn one_{{ name }}(at: u32) -> {{ each.scalar }} {
    {% if each.element(gpu) == "f16" %}
    return f32(load_{{ buffer }}(at));
    {% elif each.half %}
    let bits = load_{{ buffer }}({{ "at / 4u)[at / 2u % 2u]" if each.aligned else "at / 2u)" }} >> (at % 2u * 16u);
    return {{ "bits & 0xffffu" if each.bits else "unpack2x16float(bits).x" }};
    {% else %}
    return load_{{ buffer }}({{ "at / 4u)[at % 4u]" if each.aligned else "at)" }};
    {% endif %}
}

fn get_{{ name }}(at: vec4u) -> {{ four }} {
    {% if not each.aligned %}
    return vec4(one_{{ name }}(at.x), one_{{ name }}(at.y), one_{{ name }}(at.z), one_{{ name }}(at.w));
    {% elif not each.half %}
    return load_{{ buffer }}(at.x / 4u);
    {% elif each.bits %}
    return (load_{{ buffer }}(at.x / 4u).xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xffffu);
    {% else %}
    let words = load_{{ buffer }}(at.x / 4u);
    return vec4(unpack2x16float(words.x), unpack2x16float(words.y));
    {% endif %}
}
{% else %}
fn put_{{ name }}(at: vec4u, values: {{ four }}, wanted: vec4<bool>) {
    {% if each.aligned %}
    {% if not each.half %}
    let words = values;
    {% elif each.bits %}
    let words = values.xz | (values.yw << vec2(16u));
    {% else %}
    let words = vec2(pack_halves(values.xy), pack_halves(values.zw));
    {% endif %}
    {% set whole, rest = each.tensor.size // 4, each.tensor.size % 4 %}
    if wanted.x{{ " && at.x / 4u < %du" % whole if rest }} { store_{{ buffer }}(at.x / 4u, words); }
    {% for word in range((rest + 1) // 2 if each.half else rest) %}
    if wanted.x && at.x / 4u == {{ whole }}u { store_lane_{{ buffer }}({{ whole }}u, {{ word }}u, words[{{ word }}]); }
    {% endfor %}
    {% else %}
    {% for lane in "xyzw" %}
    if wanted.{{ lane }} {
        {% if each.element(gpu) == "atomic<u32>" %}
        // Another thread may own the word's other half.
        let shift = at.{{ lane }} % 2u * 16u;
        and_{{ buffer }}(at.{{ lane }} / 2u, ~(0xffffu << shift));
        or_{{ buffer }}(at.{{ lane }} / 2u, {{ "values.%s" % lane if each.bits else "pack_halves(vec2(values.%s, 0.0))" % lane }} << shift);
        {% elif each.half and each.bits %}
        store_{{ buffer }}(at.{{ lane }}, f16(unpack2x16float(values.{{ lane }}).x));
        {% else %}
        store_{{ buffer }}(at.{{ lane }}, {{ each.element(gpu) }}(values.{{ lane }}));
        {% endif %}
    }
    {% endfor %}
    {% endif %}
}
{% endif %}
{% if each.axes %}
{% set last = each.axes[-1] %}

{{ placing("place_" ~ name, each.axes, each.offset) }}

fn view_{{ name }}(first: u32) -> {{ four }} {
    let here = place_{{ name }}(first);
    var step = {{ last.stride % 4294967296 }}u;
    {% if each.axes | length == 1 or last.length % 4 == 0 %}
    return get_{{ name }}(here + LANES * step);
    {% elif last.length >= 3 %}
    // The lanes lie in two runs at most, so two lookups serve them all.
    let left = {{ last.length }}u - first % {{ last.length }}u;
    let next = place_{{ name }}(first + left) - left * step;
    return get_{{ name }}(select(vec4(next), vec4(here), LANES < vec4(left)) + LANES * step);
    {% else %}
    let next = place_{{ name }}(first + 2u);
    return get_{{ name }}(vec4(here, here + step, next, next + step));
    {% endif %}
}
{% endif %}
{% endfor %}
