// Reduces long lines in one dispatch. Each part's team posts its state, and the last part's goes on to gather them.
{% include "shares.wgsl" %}
{% include "_lib/builtin/mailbox.wgsl" %}
// Adding up so many at a time keeps a sum's chain of roundings short.
const BATCH = min(16u, TEAM);

fn work_out(part: u32) -> State {
    var state = nothing();
    for (var first = 0u; first < TEAM; first += BATCH) {
        var batch = nothing();
        for (var member = first; member < first + BATCH; member++) { batch = merged(batch, share_of(part, member)); }
        state = merged(state, batch);
    }
    return state;
}

fn state_of_part(part: u32) -> State {
    var state: State;
    var arrived = true;
    @unroll for (var plane = 0u; plane < PLANES; plane++) {
        let delivery = collect(part * PLANES + plane, seat.team);
        state[plane] = Terms(as_part(bitcast<Terms>(delivery.letter)));
        arrived = arrived && delivery.arrived;
    }
    if arrived { return state; }
    return work_out(part);
}

fn main(group: u32, thread: u32) {
    let part = take_seat(group, thread);
    let old_stamp = read_stamp(seat.thread, part * PLANES, seat.team);
    var share = share_of(part, seat.member);
    share_stamp(seat.thread, old_stamp);
    if part == PARTS - 1u {
        for (var other = seat.member; other < part; other += TEAM) { share = merged(share, state_of_part(other)); }
    }
    let state = fold_states(share);
    // The last part posts too, to turn its own stamp.
    if seat.member == 0u {
        @unroll for (var plane = 0u; plane < PLANES; plane++) {
            post(part * PLANES + plane, seat.team, bitcast<vec4u>(state[plane]));
        }
    }
    if part == PARTS - 1u { finish(state); }
}
