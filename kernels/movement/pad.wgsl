// Each axis of the output is `before` new elements, `kept` of the source's, and more new ones up to its `length`.
{% include "write_vectors.wgsl" %}
{% include "row_starts.wgsl" %}

// Which of an axis's kept elements these ones copy. `kept` or more stands for the constant.
fn origins(at: vec4u, before: u32, kept: u32, length: u32) -> vec4u {
    if kept == length { return at; }
    {% if mode == "constant" %}
    return at - before;
    {% elif mode == "edge" %}
    return min(max(at, vec4(before)) - before, vec4(kept - 1u));
    {% elif mode == "wrap" %}
    return (at + (kept - before % kept)) % kept;
    {% else %}
    let period = max(2u * (kept - 1u), 1u);
    var distance = vec4u(abs(vec4i(at - before)));
    // Only a margin that is longer than the axis is reflected more than once.
    if length - kept >= kept { distance %= period; }
    return min(distance, period - distance);
    {% endif %}
}

fn row_start(row: u32) -> u32 {
    var rest = row;
    var start = OFFSET;
    var inside = true;
    {% for axis in outer | reverse %}
    {
        let at = rest{{ " %% %du" % axis.length if not loop.last }};
        let origin = origins(vec4(at), {{ axis.before }}u, {{ axis.kept }}u, {{ axis.length }}u).x;
        start += origin * {{ axis.stride }}u;
        {% if axis.kept < axis.length %}
        inside &= origin < {{ axis.kept }}u;
        {% endif %}
        rest /= {{ axis.length }}u;
    }
    {% endfor %}
    return select(start, NOWHERE, FILLS && !inside);
}

fn constant() -> vec4u {
    {% if "value" in tensors %}
    return get_value(LANES % VALUE_WORDS) * VALUE_REPEAT;
    {% else %}
    return vec4(0u);
    {% endif %}
}

fn fetch(first: u32) -> vec4u {
    let here = cells(first, WIDTH);
    let starts = row_starts(here.rows);
    let columns = origins(here.columns, BEFORE, KEPT, WIDTH);
    if !FILLS { return get_data(starts + columns); }
    let inside = (starts != vec4(NOWHERE)) & (columns < vec4(KEPT));
    // The constant's lanes all load one element, which the cache holds.
    return select(constant(), get_data(select(vec4(0u), starts + columns, inside)), inside);
}
