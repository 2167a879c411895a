// Folds the measures of all parts of a line, and normalises one of them.
{% include "line.wgsl" %}
{% include "results.wgsl" %}

fn main(group: u32, thread: u32) {
    // Backwards, since the parts that were measured last are still in the cache.
    take_seat(GROUPS - 1u - group, team_thread(thread));
    load_held();
    load_early_weights();

    var gathered = vec4(NEUTRAL);
    for (var part = seat.member; part < PARTS; part += TEAM) {
        gathered = gather(gathered, get_measures(2u * places(vec4(part), PARTS)));
    }
    let centre = centre_of(gather_team(gathered), f32(LENGTH));

    var spread = vec4f();
    for (var part = seat.member; part < PARTS; part += TEAM) {
        let at = 2u * places(vec4(part), PARTS);
        let shift = centre_of(get_measures(at), length_of(part)) - centre;
        spread += recentred(get_measures(at + 1u), shift, length_of(part));
    }
    centre_held(centre);
    write_results(centre, sum_team(spread));
}
