// Normalises lines that fit a team's registers, so that each is read once and written once.
{% include "line.wgsl" %}
{% include "results.wgsl" %}

fn main(group: u32, thread: u32) {
    take_seat(group, team_thread(thread));
    load_held();
    load_early_weights();
    let centre = centre_of(gather_held(), f32(LENGTH));
    centre_held(centre);
    write_results(centre, spread_of_held());
}
