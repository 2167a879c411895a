// Joins the GATHERED parts of each line.
{% include "teamwork.wgsl" %}
// Adding up so many at a time keeps a sum's chain of roundings short.
const BATCH = 16u;

fn main(group: u32, thread: u32) {
    take_seat(group, thread);
    var state = nothing();
    for (var first = seat.member; first < GATHERED; first += BATCH * TEAM) {
        var batch = nothing();
        for (var part = first; part < min(GATHERED, first + BATCH * TEAM); part += TEAM) {
            var other: State;
            @unroll for (var plane = 0u; plane < PLANES; plane++) { other[plane] = get_parts(part_places(part, plane)); }
            batch = merged(batch, other);
        }
        state = merged(state, batch);
    }
    finish(fold_states(state));
}
