// For each part of a line: what it gathers towards the centre, and its spread about its own centre.
{% include "line.wgsl" %}

fn main(group: u32, thread: u32) {
    take_seat(group, team_thread(thread));
    load_held();
    let gathered = gather_held();
    centre_held(centre_of(gathered, length_of(seat.part)));
    let spread = spread_of_held();
    let at = 2u * places(vec4(seat.part), PARTS);
    put_measures(at, gathered, speaks());
    put_measures(at + 1u, spread, speaks());
}
