// Each output row of WIDTH elements is a row of every part, one after another.
{% include "write_vectors.wgsl" %}
{% include "rows.wgsl" %}

fn fetch(first: u32) -> vec4u {
    let here = cells(first, WIDTH);
    var values = vec4(0u);
    {% for part in parts %}
    {
        // A column before the part's start wraps round, and so lies past its end.
        let columns = here.columns - {{ part.start }}u;
        let inside = columns < vec4({{ part.width }}u);
        if any(inside) { values = select(values, get_part{{ loop.index0 }}(here.rows * {{ part.width }}u + columns), inside); }
    }
    {% endfor %}
    return values;
}
