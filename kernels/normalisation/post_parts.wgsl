// Normalises long rows in one dispatch, so that each is read once. A workgroup holds one part, posts its measures, and
// collects those of all the row's parts, one for each thread.
{% include "line.wgsl" %}
{% include "results.wgsl" %}
{% include "_lib/builtin/mailbox.wgsl" %}
struct Measures { gathered: vec4f, spread: vec4f }

// The first sweep finds the part's centre, and the second its spread.
fn work_out(part: u32) -> Measures {
    let own = seat;
    seat.part = part;
    var whole = Measures(vec4(NEUTRAL), vec4f());
    for (var sweep = 0u; sweep < 2u; sweep++) {
        let centre = centre_of(whole.gathered, length_of(part));
        for (var member = 0u; member < TEAM; member++) {
            seat.member = member;
            var share = Measures(vec4(NEUTRAL), vec4f());
            for (var step = 0u; step < STEPS; step++) {
                let x = get_x(places(indices(step), LENGTH));
                share.gathered = gather(share.gathered, select(vec4(NEUTRAL), x, inside(step)));
                share.spread += term(select(vec4f(), centred(x, centre), inside(step)));
            }
            if sweep == 0u { whole.gathered = gather(whole.gathered, gather_lanes(share.gathered)); }
            if sweep == 1u { whole.spread += sum_lanes(share.spread); }
        }
    }
    seat = own;
    return whole;
}

fn measures_of(part: u32) -> Measures {
    if part >= PARTS { return Measures(vec4(NEUTRAL), vec4f()); }
    for (var polls = PATIENCE; polls > 0u; polls--) {
        let delivery = peek(seat.lines.x * PARTS + part, 0u);
        let letter = bitcast<vec4f>(delivery.letter);
        if delivery.arrived { return Measures(letter.xxxx, letter.yyyy); }
    }
    return work_out(part);
}

fn main(group: u32, thread: u32) {
    take_seat(group, team_thread(thread));
    let old_stamp = read_stamp(seat.thread, group, 0u);
    load_held();
    load_early_weights();
    let gathered = gather_held();
    let own_centre = centre_of(gathered, length_of(seat.part));
    centre_held(own_centre);
    let spread = spread_of_held();
    share_stamp(seat.thread, old_stamp);
    if seat.thread == 0u { post(group, 0u, bitcast<vec4u>(vec4(gathered.x, spread.xxx))); }

    let other = measures_of(seat.member);
    let centre = centre_of(gather_team(other.gathered), f32(LENGTH));
    let count = length_of(min(seat.member, PARTS - 1u));
    let share = recentred(other.spread, centre_of(other.gathered, count) - centre, count);
    @unroll for (var step = 0u; step < STEPS; step++) { held[step] = shifted(held[step], own_centre - centre); }
    write_results(centre, sum_team(select(vec4f(), share, seat.member < PARTS)));
}
