// Scans each tile, starting from the total of the tiles before it. That `carry` is posted by them, or was scanned by
// an earlier pass, or is none because a tile is a whole line.
{% include "tile.wgsl" %}
{% include "prefix.wgsl" %}
{% if carry == "posted" %}
{% include "lookback.wgsl" %}
{% endif %}

fn scan_lanes(lanes: Terms) -> Terms {
    let two = lanes.x + lanes.y;
    let through = Terms(lanes.x, two, two + lanes.z, two + lanes.z + lanes.w);
    return select(through, Terms(Term(), through.xyz), EXCLUSIVE);
}

// A vector that two lines share is written by the line that ends in it. The other's lanes are the start of its scan.
fn write_row_cell(step: u32, cell: Terms, before: Terms) {
    let own = own_lanes(step);
    var result = before + scan_lanes(select(Terms(), cell, own));
    if RAGGED { result = select(scan_lanes(select(cell, Terms(), own)), result, own); }
    let writes = own.x || (REVERSE && seat.lines.x == LINES - 1u && any(own));
    put_y(vec4(place_of(step)), turned(result), seat.wanted & vec4(writes));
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
    var cells: array<Terms, ITEMS>;
    @unroll for (var item = 0u; item < ITEMS; item++) { cells[item] = fetch(step_of(part, seat.member, item)); }
    @unroll for (var item = 0u; item < ITEMS; item++) { sums[item] = sum_of(cells[item], step_of(part, seat.member, item)); }
    let total = scan_sums(!ROWS && !EXCLUSIVE);
    {% if carry == "posted" %}
    share_stamp(seat.thread, old_stamp);
    carried = look_back(part, total);
    {% endif %}
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let step = step_of(part, seat.member, item);
        let sum = Terms(carried + sums[item]);
        if ROWS {
            write_row_cell(step, cells[item], sum);
        } else {
            put_y(vec4(place_of(step)), sum, seat.wanted & vec4(is_inside(step)));
        }
    }
}
