// Reads a scan's tile: one part of a line, as ITEMS cells for each thread. The tensor is [outer, LENGTH, INNER].
// In ROWS, a cell is a whole vector, whose lanes follow one another along the line or belong to the next line.
// Otherwise it is one element of each of the team's lines. Cells and lanes are numbered in the order of the scan.
{% include "steps.wgsl" %}
const RAGGED = ROWS && LENGTH % 4u != 0u;
const EVEN = LENGTH == PARTS * TILE_CELLS * select(1u, 4u, ROWS);

// The lanes of a line's first cell that belong to the line before it.
fn lead() -> u32 {
    if !RAGGED { return 0u; }
    return select(seat.lines.x * LENGTH, 0u - (seat.lines.x + 1u) * LENGTH, REVERSE) % 4u;
}

fn last_step() -> u32 { return select(LENGTH - 1u, (lead() + LENGTH - 1u) / 4u, ROWS); }

fn place_of(step: u32) -> u32 {
    let line = seat.lines.x;
    let first = (line / INNER * LENGTH + select(0u, LENGTH - 1u, REVERSE)) * INNER + line % INNER;
    let onwards = select(step, 0u - step, REVERSE);
    if ROWS { return (first / 4u + onwards) * 4u; }
    return first + onwards * INNER;
}

// Turns lanes from the order of memory to that of the scan, or back.
fn turned(lanes: Terms) -> Terms { return select(lanes, lanes.wzyx, ROWS && REVERSE); }

// What lies past the line's end needs no mask, since only sums that are not written take it in.
fn fetch(step: u32, may_be_first: bool) -> Terms {
    let cell = turned(get_x(vec4(place_of(step))));
    if !(RAGGED && may_be_first) { return cell; }
    return select(cell, Terms(), LANES < vec4(select(0u, lead(), step == 0u)));
}

fn sum_of(cell: Terms) -> Part {
    if ROWS { return Part(cell.x + cell.y + cell.z + cell.w); }
    return as_part(cell);
}

// In the tensor of the tiles' totals, which is [outer, PARTS, INNER].
fn total_place(part: u32) -> vec4u { return (seat.lines / INNER * PARTS + part) * INNER + seat.lines % INNER; }
