// Reads a scan's tile: one part of a line, as ITEMS cells for each thread. The tensor is [outer, LENGTH, INNER].
// In ROWS, a cell is a whole vector, whose lanes follow one another along the line or belong to the next line.
// Otherwise it is one element of each of the team's lines. Cells and lanes are numbered in the order of the scan.
{% include "sums.wgsl" %}
{% include "seat.wgsl" %}
const TILE_CELLS = TEAM * ITEMS;
const RAGGED = ROWS && LENGTH % 4u != 0u;

// A thread's cells follow one another, unless they are STRIPED so that neighbouring threads take neighbouring memory.
fn step_of(part: u32, member: u32, item: u32) -> u32 {
    return part * TILE_CELLS + select(member * ITEMS + item, item * TEAM + member, STRIPED);
}

fn is_inside(step: u32) -> bool { return CELLS % TILE_CELLS == 0u || step < CELLS; }

fn place_of(step: u32) -> u32 {
    let line = seat.lines.x;
    let cell = select(step, CELLS - 1u - step, REVERSE);
    if ROWS { return (line * LENGTH / 4u + cell) * 4u; }
    return (line / INNER * LENGTH + cell) * INNER + line % INNER;
}

// Turns lanes from the order of memory to that of the scan, or back.
fn turned(lanes: Terms) -> Terms { return select(lanes, lanes.wzyx, ROWS && REVERSE); }

fn own_lanes(step: u32) -> vec4<bool> {
    if !RAGGED { return vec4(is_inside(step)); }
    let own = place_of(step) + LANES - seat.lines.x * LENGTH < vec4(LENGTH);
    return select(own, own.wzyx, REVERSE);
}

// A cell past the line's end loads cell 0, which needs no branch.
fn fetch(step: u32) -> Terms { return turned(get_x(vec4(select(0u, place_of(step), is_inside(step))))); }

fn sum_of(cell: Terms, step: u32) -> Part {
    let own = select(Terms(), cell, own_lanes(step));
    if ROWS { return Part(own.x + own.y + own.z + own.w); }
    return as_part(own);
}

// In the tensor of the tiles' totals, which is [outer, PARTS, INNER].
fn total_place(part: u32) -> vec4u { return (seat.lines / INNER * PARTS + part) * INNER + seat.lines % INNER; }
