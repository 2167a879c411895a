// A line is a contiguous row. It is read as whole vectors, whatever its alignment, and the lanes that belong
// to a neighbouring row are masked.
{% set lanes = 8 if source_half else 4 %}

fn last_cell(line: u32) -> u32 { return ((line + 1u) * LENGTH - 1u) / {{ lanes }}u; }

fn cell_index(line: u32, step: u32) -> u32 { return min(line * LENGTH / {{ lanes }}u + step, last_cell(line)); }

fn fetch(index: u32) -> vec4<u32> { return load_source(index); }

fn keys_in(words: vec4<u32>, index: u32, line: u32) -> u32 {
    var lowest = HIGHEST;
    {% for lane in range(lanes) %}
    {% set bits = "words[%d] >> %du" % (lane // 2, lane % 2 * 16) if source_half else "words[%d]" % lane %}
    {% if LENGTH % lanes %}
    lowest = min(lowest, select(HIGHEST, key_of({{ bits }}), index * {{ lanes }}u + {{ lane }}u - line * LENGTH < LENGTH));
    {% else %}
    lowest = min(lowest, key_of({{ bits }}));
    {% endif %}
    {% endfor %}
    return lowest;
}
