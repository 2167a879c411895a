// Scans the sums of a tile's cells.
struct Scanned { before: Part, total: Part }
var<private> sums: array<Part, ITEMS>;

// Each slot gets the sum of those before it, but for the first, which gets the total.
fn scan_slots(first: u32, apart: u32, count: u32) {
    var total = Part();
    @unroll for (var batch = 0u; batch < FAN_IN / FAN_BATCH; batch++) {
        let start = batch * FAN_BATCH;
        if start < count {
            var values: array<Part, FAN_BATCH>;
            @unroll for (var n = 0u; n < FAN_BATCH; n++) {
                if n < count { values[n] = team_parts[first + (start + n) * apart]; }
            }
            var some = Part();
            @unroll for (var n = 0u; n < FAN_BATCH; n++) {
                if n < count { team_parts[first + (start + n) * apart] = total + some; }
                some += values[n];
            }
            total += some;
        }
    }
    team_parts[first] = total;
}

// The steps of fold_team. At each, a thread also adds up what comes before its own.
fn scan_team(own: Part) -> Scanned {
    var scanned = Scanned(Part(), own);
    var reach = TEAM_STRIDE;
    {% if shuffles %}
    @unroll for (var level = 0u; level < TEAM_BITS; level++) {
        if reach < subgroup_size {
            let other = subgroupShuffleXor(scanned.total, TEAM_STRIDE << level);
            scanned.before += select(Part(), other, (seat.thread & reach) != 0u);
            scanned.total += other;
            reach *= 2u;
        }
    }
    if has_few_subgroups() {
        let subgroups = TEAM / members_in_subgroup();
        publish(scanned.total, seat.thread);
        var others = Scanned();
        @unroll for (var turn = 0u; turn < MOST_READS; turn++) {
            if turn * members_in_subgroup() < subgroups {
                let source = source_of(seat.thread, turn);
                let total = team_parts[slot_of(seat.thread, source)];
                others.before += select(Part(), total, source < seat.member / members_in_subgroup());
                others.total += total;
            }
        }
        return Scanned(scanned.before + fold_subgroup(others.before, subgroups), fold_subgroup(others.total, subgroups));
    }
    {% endif %}
    @unroll for (var level = 0u; level < FAN_LEVELS; level++) {
        if reach < TEAM_SPAN {
            workgroupBarrier();
            team_parts[seat.thread] = scanned.total;
            workgroupBarrier();
            let count = min(FAN_IN, TEAM_SPAN / reach);
            let rank = seat.thread / reach % count;
            if rank == 0u { scan_slots(seat.thread, reach, count); }
            workgroupBarrier();
            scanned.before += select(team_parts[seat.thread], Part(), rank == 0u);
            scanned.total = team_parts[seat.thread - rank * reach];
            reach *= FAN_IN;
        }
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
        @unroll for (var item = 0u; item < ITEMS; item++) { slots[striped_slot(item)] = sums[item]; }
        workgroupBarrier();
        @unroll for (var item = 0u; item < ITEMS; item++) { sums[item] = slots[dealt_slot(item)]; }
    }
    var running = Part();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let before = running;
        running += sums[item];
        sums[item] = select(before, running, inclusive);
    }
    let scanned = scan_team(running);
    @unroll for (var item = 0u; item < ITEMS; item++) { sums[item] += scanned.before; }
    if STRIPED {
        @unroll for (var item = 0u; item < ITEMS; item++) { slots[dealt_slot(item)] = sums[item]; }
        workgroupBarrier();
        @unroll for (var item = 0u; item < ITEMS; item++) { sums[item] = slots[striped_slot(item)]; }
    }
    return scanned.total;
}
