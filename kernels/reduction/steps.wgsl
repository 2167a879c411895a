// Which cells of a line a thread scans: ITEMS of its team's tile.
{% include "sums.wgsl" %}
{% include "seat.wgsl" %}
const TILE_CELLS = TEAM * ITEMS;

// A thread's cells follow one another, unless they are STRIPED so that neighbouring threads take neighbouring memory.
fn step_of(part: u32, item: u32) -> u32 {
    return part * TILE_CELLS + select(seat.member * ITEMS + item, item * TEAM + seat.member, STRIPED);
}
