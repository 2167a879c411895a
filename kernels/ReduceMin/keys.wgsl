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
    {% elif dtype.startswith("int") %}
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
    {% elif dtype in ("int8", "int16") %}
    return min(key, SIGN + {{ 127 if dtype == "int8" else 32767 }}u) ^ SIGN;
    {% elif dtype in ("bool", "uint8") %}
    return min(key, {{ 1 if dtype == "bool" else 255 }}u);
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
