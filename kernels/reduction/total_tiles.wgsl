// The first pass over lines that are cut into parts: each tile's total.
{% include "tile.wgsl" %}

fn main(group: u32, thread: u32) {
    let part = take_seat(group, thread);
    var share = Part();
    @unroll for (var item = 0u; item < ITEMS; item++) { share += sum_of(fetch(step_of(part, item), item == 0u)); }
    let total = fold_team(share, seat.thread);
    put_totals(total_place(part), Terms(total), seat.wanted & vec4(seat.member == 0u));
}
