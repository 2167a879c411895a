// The first pass over lines that are cut into parts: each tile's total.
{% include "tile.wgsl" %}

fn main(group: u32, thread: u32) {
    let part = take_seat(group, thread);
    let total = fold_team(share_of(part, seat.member), seat.thread);
    put_totals(total_place(part), Terms(total), seat.wanted & vec4(seat.member == 0u));
}
