// A workgroup makes a tile of the result. At each turn it stages a slab of both operands, STEP terms deep, in
// `slabs`, while it fetches the next. The including shader declares `slabs` and its element, `Staged`.
{% include "operands.wgsl" %}

struct Tile { part: u32, batch: u32, row: u32, column: u32 }

fn tile_of(group: u32) -> Tile {
    const down = (ROWS + TILE_ROWS - 1u) / TILE_ROWS;
    const across = (COLUMNS + TILE_COLUMNS - 1u) / TILE_COLUMNS;
    let plane = group / (down * across);
    return Tile(plane / BATCHES % PARTS, plane % BATCHES, group % down * TILE_ROWS, group / down % across * TILE_COLUMNS);
}

// A slab keeps the vectors as they were fetched: `along` a line, or across four. `pitch` leads to the next line in
// the first case, and to the next term in the second.
struct Slab { lines: u32, along: bool, by_depth: bool, start: u32, pitch: u32 }
const LEFT = Slab(TILE_ROWS, LEFT_ALONG, LEFT_BY_DEPTH, 0u, LEFT_PITCH);
const RIGHT = Slab(TILE_COLUMNS, RIGHT_ALONG, RIGHT_BY_DEPTH, LEFT_SIZE, RIGHT_PITCH);
const LEFT_FOURS = TILE_ROWS * STEP / 4u;
const RIGHT_FOURS = TILE_COLUMNS * STEP / 4u;
const LEFT_LOADS = (LEFT_FOURS + THREADS - 1u) / THREADS;
const RIGHT_LOADS = (RIGHT_FOURS + THREADS - 1u) / THREADS;
var<private> next_left: array<Four, LEFT_LOADS>;
var<private> next_right: array<Four, RIGHT_LOADS>;

// The line and the term of a slab's nth vector, so that neighbouring threads read neighbouring memory.
fn spot(slab: Slab, n: u32) -> vec2u {
    if slab.along { return vec2(n / (STEP / 4u), n % (STEP / 4u) * 4u); }
    if slab.by_depth { return vec2(n / STEP * 4u, n % STEP); }
    return vec2(n % (slab.lines / 4u) * 4u, n / (slab.lines / 4u));
}

// SKEW keeps threads that read every fourth line out of one another's banks.
fn slot(slab: Slab, at: vec2u) -> u32 {
    if slab.along { return slab.start + at.x * slab.pitch + at.x / 4u * SKEW + at.y / 4u; }
    return slab.start + at.y * slab.pitch + at.x / 4u;
}

fn fetch_slabs(tile: Tile, turn: u32, thread: u32) {
    let k = (tile.part * TURNS + min(turn, TURNS - 1u)) * STEP;
    @unroll for (var load = 0u; load < LEFT_LOADS; load++) {
        let at = spot(LEFT, (load * THREADS + thread) % LEFT_FOURS);
        next_left[load] = left(tile.batch, tile.row + at.x, k + at.y);
    }
    @unroll for (var load = 0u; load < RIGHT_LOADS; load++) {
        let at = spot(RIGHT, (load * THREADS + thread) % RIGHT_FOURS);
        next_right[load] = right(tile.batch, tile.column + at.x, k + at.y);
    }
}

fn stage_slabs(thread: u32) {
    workgroupBarrier();
    @unroll for (var load = 0u; load < LEFT_LOADS; load++) {
        let n = load * THREADS + thread;
        if n < LEFT_FOURS { slabs[slot(LEFT, spot(LEFT, n))] = Staged(next_left[load]); }
    }
    @unroll for (var load = 0u; load < RIGHT_LOADS; load++) {
        let n = load * THREADS + thread;
        if n < RIGHT_FOURS { slabs[slot(RIGHT, spot(RIGHT, n))] = Staged(next_right[load]); }
    }
    workgroupBarrier();
}
