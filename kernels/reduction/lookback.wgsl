// Finds the total of the tiles before this one, within one dispatch. Each tile posts its own total. Tiles form
// stretches of STRETCH, whose last tile also posts the stretch's. So a tile adds up the earlier tiles of its own stretch
// and the earlier stretches. None waits on a long chain of others, and the order of the sum is always the same.
{% include "_lib/builtin/mailbox.wgsl" %}
// When a total is worked out here, adding up so many at a time keeps the chain of roundings short.
const BATCH = 16u;

fn tile_total(part: u32) -> Part {
    let delivery = collect(part, seat.team);
    if delivery.arrived { return as_part(bitcast<Terms>(delivery.letter)); }
    var total = Part();
    // One cell at a time, or this rare path would take registers from the common one.
    for (var first = part * TILE_CELLS; first < (part + 1u) * TILE_CELLS; first += ITEMS * min(BATCH, TEAM)) {
        var batch = Part();
        for (var step = first; step < first + ITEMS * min(BATCH, TEAM); step++) { batch += sum_of(fetch(step), step); }
        total += batch;
    }
    return total;
}

fn stretch_total(stretch: u32) -> Part {
    let delivery = collect(PARTS + stretch, seat.team);
    if delivery.arrived { return as_part(bitcast<Terms>(delivery.letter)); }
    var total = Part();
    for (var first = 0u; first < STRETCH; first += BATCH) {
        var batch = Part();
        for (var n = first; n < min(STRETCH, first + BATCH); n++) { batch += tile_total(stretch * STRETCH + n); }
        total += batch;
    }
    return total;
}

fn look_back(part: u32, own_total: Part) -> Part {
    if seat.member == 0u { post(part, seat.team, bitcast<vec4u>(Terms(own_total))); }
    let stretch = part / STRETCH;
    var share = Part();
    for (var other = stretch * STRETCH + seat.member; other < part; other += TEAM) { share += tile_total(other); }
    if PARTS > STRETCH {
        if part % STRETCH == STRETCH - 1u {
            let total = fold_team(share, seat.thread) + own_total;
            if seat.member == 0u { post(PARTS + stretch, seat.team, bitcast<vec4u>(Terms(total))); }
        }
        // From the team's other end, so that different threads wait for tiles and for stretches.
        for (var other = TEAM - 1u - seat.member; other < stretch; other += TEAM) { share += stretch_total(other); }
    }
    return fold_team(share, seat.thread);
}
