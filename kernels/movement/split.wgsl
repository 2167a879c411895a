// Each source row of WIDTH elements is a row of every part, one after another. A workgroup writes the same share of
// each part, so that the source is read once however narrow they are.
{% include "_lib/builtin/tensors.wgsl" %}
{% include "rows.wgsl" %}

fn fetch(first: u32, start: u32, width: u32) -> vec4u {
    let here = cells(first, width);
    return get_source(here.rows * WIDTH + start + here.columns);
}

fn main(group: u32, thread: u32) {
    // All the loads come before the first store, so that they are in flight together.
    {% for part, share in shares %}
    let first{{ loop.index0 }} = 4u * (group * {{ share }}u + min(thread, {{ share - 1 }}u));
    let values{{ loop.index0 }} = fetch(first{{ loop.index0 }}, {{ part.start }}u, {{ part.width }}u);
    {% endfor %}
    {% for part, share in shares %}
    {
        let first = first{{ loop.index0 }};
        let wanted = thread < {{ share }}u && first < ROWS * {{ part.width }}u;
        put_part{{ loop.index0 }}(first + LANES, values{{ loop.index0 }}, vec4(wanted));
    }
    {% endfor %}
}
