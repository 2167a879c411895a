// Each thread keeps THREAD_ROWS by THREAD_COLUMNS sums in registers. On a small tile, SLICES of the threads each
// take a share of every slab's depth, and add up their sums at the end.
{% include "slabs.wgsl" %}
alias Staged = Four;
var<workgroup> slabs: array<Staged, SLABS_SIZE>;

const DOWN = TILE_ROWS / THREAD_ROWS;
const ACROSS = TILE_COLUMNS / THREAD_COLUMNS;
const WIDE = THREAD_COLUMNS / 4u;
const SUMS = THREAD_ROWS * WIDE;
// Neighbouring threads cover a patch this wide, so that together they read few different vectors.
const PATCH = min(ACROSS, 8u);

// The row and the column of a thread's first sums. Further ones follow in blocks of 4 by 4, spread over the tile.
fn seat_of(member: u32) -> vec2u {
    return 4u * vec2(member / PATCH % DOWN, member / (PATCH * DOWN) * PATCH + member % PATCH);
}

fn place_of_sums(seat: vec2u, n: u32) -> vec2u {
    return seat + vec2(n / WIDE / 4u * DOWN * 4u + n / WIDE % 4u, n % WIDE * ACROSS * 4u);
}

// Term `first + k` of four lines.
fn staged(slab: Slab, line: u32, first: u32, k: u32) -> Four {
    let at = slot(slab, vec2(line, first));
    if !slab.along { return slabs[at + k * slab.pitch]; }
    var terms: Four;
    @unroll for (var n = 0u; n < 4u; n++) {
        let run = slabs[at + n * slab.pitch + k / 4u];
        terms[n] = run[k % 4u];
    }
    return terms;
}

fn main(group: u32, any_thread: u32) {
    // The remainder shows the compiler that indices are in bounds, and it then drops their checks.
    let thread = any_thread % THREADS;
    let tile = tile_of(group);
    let seat = seat_of(thread % (DOWN * ACROSS));
    let first = thread / (DOWN * ACROSS) * (STEP / SLICES);
    var sums: array<Four, SUMS>;
    fetch_slabs(tile, 0u, thread);
    for (var turn = 0u; turn < TURNS; turn++) {
        stage_slabs(thread);
        fetch_slabs(tile, turn + 1u, thread);
        @unroll for (var k = 0u; k < STEP / SLICES; k++) {
            var columns: array<Four, WIDE>;
            @unroll for (var n = 0u; n < WIDE; n++) { columns[n] = staged(RIGHT, seat.y + n * ACROSS * 4u, first, k); }
            @unroll for (var block = 0u; block < THREAD_ROWS / 4u; block++) {
                let rows = staged(LEFT, seat.x + block * DOWN * 4u, first, k);
                @unroll for (var n = 0u; n < 4u * WIDE; n++) { sums[block * 4u * WIDE + n] += rows[n / WIDE] * columns[n % WIDE]; }
            }
        }
    }
    {% if SLICES == 1 %}
    @unroll for (var n = 0u; n < SUMS; n++) {
        let at = place_of_sums(seat, n);
        deliver(tile.part, tile.batch, tile.row + at.x, tile.column + at.y, sums[n]);
    }
    {% else %}
    workgroupBarrier();
    @unroll for (var n = 0u; n < SUMS; n++) { slabs[n * THREADS + thread] = sums[n]; }
    workgroupBarrier();
    @unroll for (var share = 0u; share < (SUMS + SLICES - 1u) / SLICES; share++) {
        let n = share * SLICES + thread / (DOWN * ACROSS);
        if n < SUMS {
            var whole = Four();
            @unroll for (var slice = 0u; slice < SLICES; slice++) { whole += slabs[n * THREADS + slice * DOWN * ACROSS + thread % (DOWN * ACROSS)]; }
            let at = place_of_sums(seat, n);
            deliver(tile.part, tile.batch, tile.row + at.x, tile.column + at.y, whole);
        }
    }
    {% endif %}
}
