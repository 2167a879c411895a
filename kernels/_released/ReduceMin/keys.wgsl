// Elements are compared as unsigned keys, because WGSL's min() is not defined on NaN and may flush subnormals.
// A float's key sorts as the float does, except that adding ROTATION wraps NaN round to the low end, so that
// it wins. The highest key stands for the empty set: infinity, or an integer type's maximum.
const HIGHEST = 0xffffffffu;
const SIGN = 0x80000000u;
{% set shift = 16 if dtype == "float16" else 0 %}
const ROTATION = {{ "0x03ff0000u" if shift else "0x007fffffu" }};

fn key_of(bits: u32) -> u32 {
    {% if dtype in ("float32", "float16") %}
    let wide = bits << {{ shift }}u;
    return (wide ^ (bitcast<u32>(bitcast<i32>(wide) >> 31u) | SIGN)) + ROTATION;
    {% elif dtype == "int32" %}
    return bits ^ SIGN;
    {% else %}
    return bits;
    {% endif %}
}

fn bits_of(key: u32) -> u32 {
    {% if dtype in ("float32", "float16") %}
    let ordered = key - ROTATION;
    return (ordered ^ select(HIGHEST, SIGN, ordered >= SIGN)) >> {{ shift }}u;
    {% elif dtype == "int32" %}
    return key ^ SIGN;
    {% elif dtype == "bool" %}
    return min(key, 1u);
    {% else %}
    return key;
    {% endif %}
}

{% for convert in ("key", "bits") %}
fn cell_{{ convert }}(cell: Cell) -> Cell {
    return Cell(
        {% for lane in range(LANES) %}
        {{ convert }}_of(cell{{ "[%d]" % lane if LANES > 1 }}),
        {% endfor %}
    );
}
{% endfor %}
