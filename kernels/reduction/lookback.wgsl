// Finds the total of the tiles before this one, within one dispatch. Each tile posts its own total at once, and its
// running total when it knows it. A tile adds up the totals in a WINDOW of tiles before it, and the running total of the
// window's first, which has usually finished. So none waits on a chain, and the order of the sum is always the same.
{% include "_lib/builtin/mailbox.wgsl" %}
const WINDOW = LETTERS * TEAM;
const SLIDES = PARTS > WINDOW + 1u;

fn opened(delivery: Delivery) -> Part { return as_part(bitcast<Terms>(delivery.letter)); }

fn sends_running_total(part: u32, back: u32) -> bool { return SLIDES && back == WINDOW && back < part; }

// Of the tiles that are `back` before this one, for this thread's values of `back`. Their loads are in flight together.
fn gather(part: u32) -> Part {
    for (var polls = PATIENCE; polls > 0u; polls--) {
        var share = Part();
        var arrived = true;
        @unroll for (var letter = 0u; letter < LETTERS; letter++) {
            let wanted = letter * TEAM + seat.member + 1u;
            let back = select(seat.member + 1u, wanted, wanted <= part);
            let delivery = peek(part - back + select(0u, PARTS, sends_running_total(part, back)), seat.team);
            share += select(Part(), opened(delivery), wanted <= part);
            arrived &= delivery.arrived;
        }
        if arrived { return share; }
    }
    return work_out(part);
}

// Both of these sum in batches, to keep the chain of roundings short.
fn tile_total(part: u32) -> Part {
    let delivery = peek(part, seat.team);
    if PATIENCE > 0u && delivery.arrived { return opened(delivery); }
    var total = Part();
    var batch = Part();
    for (var step = part * TILE_CELLS; step < (part + 1u) * TILE_CELLS; step++) {
        batch += sum_of(fetch(step, true));
        if step % 32u == 31u { total += batch; batch = Part(); }
    }
    return total + batch;
}

// In place of a running total, it takes every tile from there back.
fn work_out(part: u32) -> Part {
    var share = Part();
    var batch = Part();
    let takes_the_rest = seat.member == TEAM - 1u;
    let last = select(min(part, WINDOW), part, takes_the_rest);
    for (var back = seat.member + 1u; back <= last; back += select(TEAM, 1u, back >= WINDOW)) {
        batch += tile_total(part - back);
        if back % 32u == 31u { share += batch; batch = Part(); }
    }
    return share + batch;
}

fn look_back(part: u32, own_total: Part) -> Part {
    if seat.member == 0u { post(part, seat.team, bitcast<vec4u>(Terms(own_total))); }
    var share = Part();
    if seat.member < part { share = gather(part); }
    let before = fold_team(share, seat.thread);
    if SLIDES && seat.member == 0u { post(PARTS + part, seat.team, bitcast<vec4u>(Terms(before + own_total))); }
    return before;
}
