// Reduces long lines in one dispatch. Each part's team posts its state, and the last part's goes on to gather them.
{% include "shares.wgsl" %}
{% include "_lib/builtin/mailbox.wgsl" %}
const LETTERS = (PARTS - 1u + TEAM - 1u) / TEAM;

// The parts that this thread gathers. Their loads are in flight together.
fn gather() -> State {
    for (var polls = PATIENCE; polls > 0u; polls--) {
        var state = nothing();
        var arrived = true;
        @unroll for (var letter = 0u; letter < LETTERS; letter++) {
            let part = seat.member + letter * TEAM;
            var other: State;
            @unroll for (var plane = 0u; plane < PLANES; plane++) {
                let delivery = peek(plane * PARTS + select(seat.member, part, part < PARTS - 1u), seat.team);
                other[plane] = Terms(as_part(bitcast<Terms>(delivery.letter)));
                arrived &= delivery.arrived;
            }
            if part < PARTS - 1u { state = merged(state, other); }
        }
        if arrived { return state; }
    }
    return work_out();
}

// Summing in batches keeps the chain of roundings short.
fn work_out() -> State {
    var state = nothing();
    for (var part = seat.member; part < PARTS - 1u; part += TEAM) {
        var whole = nothing();
        var batch = nothing();
        var few = nothing();
        for (var step = 1u; step <= PART_STEPS; step++) {
            few = merged(few, state_of(read_step(line_starts(), part * PART_STEPS + step - 1u)));
            if step % 16u == 0u { batch = merged(batch, few); few = nothing(); }
            if step % 256u == 0u { whole = merged(whole, batch); batch = nothing(); }
        }
        state = merged(state, merged(whole, merged(batch, few)));
    }
    return across_lanes(state);
}

fn main(group: u32, thread: u32) {
    let part = take_seat(group, thread);
    let old_stamp = read_stamp(seat.thread, part, seat.team);
    var share = share_of(part);
    share_stamp(seat.thread, old_stamp);
    if part == PARTS - 1u && seat.member < part { share = merged(share, gather()); }
    let state = fold_states(share);
    // The last part posts too, to turn its own stamp.
    if seat.member == 0u {
        @unroll for (var plane = 0u; plane < PLANES; plane++) {
            post(plane * PARTS + part, seat.team, bitcast<vec4u>(state[plane]));
        }
    }
    if part == PARTS - 1u { finish(state); }
}
