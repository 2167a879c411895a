// Reduces each line, or each of its parts for gather_parts.wgsl.
{% include "shares.wgsl" %}

fn main(group: u32, thread: u32) {
    let part = take_seat(group, thread);
    let state = fold_states(share_of(part));
    {% if PARTS == 1 %}
    finish(state);
    {% else %}
    @unroll for (var plane = 0u; plane < PLANES; plane++) { put_parts(part_places(part, plane), state[plane], speaks()); }
    {% endif %}
}
