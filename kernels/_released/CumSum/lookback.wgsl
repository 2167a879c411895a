// Each tile posts its total, then adds up those of all the tiles before it. None waits on a chain of others.
{% from "_lib/mailbox.wgsl" import mailbox %}
{% from "_lib/team.wgsl" import team_fold %}
{{ mailbox(LINES, 1 if along else LANES) }}
{{ team_fold("Sum", "add", GATHERERS, 1 if WIDTH == 1 else ACROSS) }}
var<workgroup> carries: array<Sum, ACROSS>;

fn total_of(line: u32, tile: u32) -> Sum {
    let delivery = collect(tile, line);
    if delivery.arrived { return bitcast<Sum>(delivery.letter); }
    var total = Sum();
    for (var member = 0u; member < DOWN; member++) {
        var cells = Cell();
        for (var item = 0u; item < ITEMS; item++) { cells += fetch(Place(line, tile, 0u, member), item); }
        total += sum_of(cells);
    }
    return total;
}

// `through_own` is the tile's sum up to and including this thread's cells.
fn look_back(place: Place, thread: u32, through_own: Sum) -> Sum {
    var share = Sum();
    if place.line < LINES {
        if place.member == DOWN - 1u { post(place.tile, place.line, bitcast<Letter>(through_own)); }
        for (var tile = place.member; tile < place.tile; tile += DOWN) { share += total_of(place.line, tile); }
    }
    let carry = fold_team(share, thread, place.member);
    if place.member == 0u { carries[place.across] = carry; }
    workgroupBarrier();
    return carries[place.across];
}
