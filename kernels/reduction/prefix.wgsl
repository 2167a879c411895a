// Scans the sums of a tile's cells.
struct Scanned { before: Part, total: Part }
var<private> sums: array<Part, ITEMS>;

// The steps of fold_team. At each, a thread also adds up what comes before its own.
fn scan_team(own: Part) -> Scanned {
    var scanned = Scanned(Part(), own);
    var reach = TEAM_STRIDE;
    {% if shuffles %}
    for (; reach < min(subgroup_size, TEAM_SPAN); reach *= 2u) {
        let other = subgroupShuffleXor(scanned.total, reach);
        scanned = Scanned(scanned.before + select(Part(), other, (seat.thread & reach) != 0u), scanned.total + other);
    }
    {% endif %}
    for (; reach < TEAM_SPAN; reach *= FAN_IN) {
        workgroupBarrier();
        team_parts[seat.thread] = scanned.total;
        workgroupBarrier();
        let count = min(FAN_IN, TEAM_SPAN / reach);
        let rank = seat.thread / reach % count;
        var before = Part();
        scanned.total = Part();
        for (var other = 0u; other < count; other++) {
            before = select(before, scanned.total, other == rank);
            scanned.total += team_parts[seat.thread + (other - rank) * reach];
        }
        scanned.before += before;
    }
    return scanned;
}

// Striped sums are dealt out so that each thread's follow one another. The padding spreads them over the memory's banks.
const SLOT_ROW = THREADS + max(1u, 32u / ITEMS);
var<workgroup> slots: array<Part, select(1u, ITEMS * SLOT_ROW, STRIPED)>;

fn dealt_slot(item: u32) -> u32 { return item * SLOT_ROW + seat.thread; }

fn striped_slot(item: u32) -> u32 {
    let cell = item * TEAM + seat.member;
    return cell % ITEMS * SLOT_ROW + seat.thread + (cell / ITEMS - seat.member) * TEAM_STRIDE;
}

// Each of `sums` becomes the sum of those before it in the tile, and if `inclusive` itself. Returns the tile's total.
fn scan_sums(inclusive: bool) -> Part {
    if STRIPED {
        for (var item = 0u; item < ITEMS; item++) { slots[striped_slot(item)] = sums[item]; }
        workgroupBarrier();
        for (var item = 0u; item < ITEMS; item++) { sums[item] = slots[dealt_slot(item)]; }
    }
    var running = Part();
    for (var item = 0u; item < ITEMS; item++) {
        let before = running;
        running += sums[item];
        sums[item] = select(before, running, inclusive);
    }
    let scanned = scan_team(running);
    for (var item = 0u; item < ITEMS; item++) { sums[item] += scanned.before; }
    if STRIPED {
        for (var item = 0u; item < ITEMS; item++) { slots[dealt_slot(item)] = sums[item]; }
        workgroupBarrier();
        for (var item = 0u; item < ITEMS; item++) { sums[item] = slots[striped_slot(item)]; }
    }
    return scanned.total;
}
