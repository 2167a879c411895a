// Scans each tile, starting from the total of the tiles before it. That `carry` is posted by them, or was scanned by
// an earlier pass, or is none because a tile is a whole line.
{% include "tile.wgsl" %}
{% include "prefix.wgsl" %}
{% if carry == "posted" %}
{% include "lookback.wgsl" %}
{% endif %}
var<private> cells: array<Terms, ITEMS>;

fn scan_lanes(lanes: Terms) -> Terms {
    let two = lanes.x + lanes.y;
    let through = Terms(lanes.x, two, two + lanes.z, two + lanes.z + lanes.w);
    return select(through, Terms(Term(), through.xyz), EXCLUSIVE);
}

// A vector that two rows share is written by the row that ends in it. The other's lanes are the start of its own scan.
fn write_shared_cell(before: Terms) {
    let cell = fetch(last_step(), false);
    let own = LANES <= vec4((lead() + LENGTH - 1u) % 4u);
    let result = select(scan_lanes(select(cell, Terms(), own)), before + scan_lanes(cell), own);
    put_y(vec4(place_of(last_step())), turned(result), seat.wanted);
}

fn write_cells(part: u32, carried: Part) {
    // Backwards, no row ends in the first vector of the last row.
    let first = u32(lead() > 0u && !(REVERSE && seat.lines.x == LINES - 1u));
    let count = last_step() + u32(!RAGGED) - first;
    var before_last = Terms();
    var has_last = false;
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let step = step_of(part, item);
        var result = Terms(carried + sums[item]);
        if step == last_step() { before_last = result; has_last = true; }
        if ROWS { result += scan_lanes(cells[item]); }
        put_y(vec4(place_of(step)), turned(result), seat.wanted & vec4(EVEN || step - first < count));
    }
    if RAGGED && has_last { write_shared_cell(before_last); }
}

fn main(group: u32, thread: u32) {
    {% if carry == "scanned" %}
    // Last tiles first: the pass before read them last, so they are the likeliest to be in the cache.
    let part = take_seat(GROUPS - 1u - group, thread);
    var carried = as_part(get_totals(total_place(part)));
    {% else %}
    let part = take_seat(group, thread);
    var carried = Part();
    {% endif %}
    {% if carry == "posted" %}
    let old_stamp = read_stamp(seat.thread, part, seat.team);
    {% endif %}
    @unroll for (var item = 0u; item < ITEMS; item++) { cells[item] = fetch(step_of(part, item), item == 0u); }
    @unroll for (var item = 0u; item < ITEMS; item++) { sums[item] = sum_of(cells[item]); }
    let total = scan_sums(!ROWS && !EXCLUSIVE);
    {% if carry == "posted" %}
    share_stamp(seat.thread, old_stamp);
    carried = look_back(part, total);
    {% endif %}
    write_cells(part, carried);
}
