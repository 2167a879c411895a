// Each thread keeps THREAD_ROWS by THREAD_COLUMNS sums in registers. On a small tile, SLICES of the threads each
// take a share of every slab's depth, and add up their sums at the end.
{% include "slabs.wgsl" %}
alias Staged = Four;
var<workgroup> slabs: array<Staged, SLABS_SIZE>;

const DOWN = TILE_ROWS / THREAD_ROWS;
const ACROSS = TILE_COLUMNS / THREAD_COLUMNS;
const WIDE = THREAD_COLUMNS / 4u;
const SUMS = THREAD_ROWS * WIDE;
const SHARE = STEP / SLICES;
// Neighbouring threads cover a patch this wide, so that together they read few different vectors.
const PATCH = min(ACROSS, 8u);

// The row and the column of a thread's first sums. Further ones follow in blocks of 4 by 4, spread over the tile.
fn seat_of(member: u32) -> vec2u {
    return 4u * vec2(member / PATCH % DOWN, member / (PATCH * DOWN) * PATCH + member % PATCH);
}

fn place_of_sums(seat: vec2u, n: u32) -> vec2u {
    return seat + vec2(n / WIDE / 4u * DOWN * 4u + n / WIDE % 4u, n % WIDE * ACROSS * 4u);
}

// The kth term of a thread's slice, for its nth four rows or columns. Bounds checks here cost a tenth of the time, and
// Dawn drops those that it can prove needless: within one function, from remainders and constants.
fn staged_rows(thread: u32, n: u32, k: u32) -> Four {
    let term = thread / (DOWN * ACROSS) % SLICES * SHARE + k % SHARE;
    return slabs[term * LEFT_PITCH + n % (THREAD_ROWS / 4u) * DOWN + thread / PATCH % DOWN];
}

fn staged_columns(thread: u32, n: u32, k: u32) -> Four {
    let slice = thread / (DOWN * ACROSS) % SLICES;
    let four = n % WIDE * ACROSS + thread / (PATCH * DOWN) % (ACROSS / PATCH) * PATCH + thread % PATCH;
    if !RIGHT_ALONG { return slabs[LEFT_SIZE + (slice * SHARE + k % SHARE) * RIGHT_PITCH + four]; }
    let at = LEFT_SIZE + four * (4u * RIGHT_PITCH + SKEW) + slice * (SHARE / 4u) + k / 4u % (SHARE / 4u);
    let runs = array(slabs[at], slabs[at + RIGHT_PITCH], slabs[at + 2u * RIGHT_PITCH], slabs[at + 3u * RIGHT_PITCH]);
    return Four(runs[0][k % 4u], runs[1][k % 4u], runs[2][k % 4u], runs[3][k % 4u]);
}

fn main(group: u32, any_thread: u32) {
    // The remainder shows the compiler that indices are in bounds, and it then drops their checks.
    let thread = any_thread % THREADS;
    let tile = tile_of(group);
    let seat = seat_of(thread % (DOWN * ACROSS));
    var sums: array<Four, SUMS>;
    fetch_slabs(tile, 0u, thread);
    for (var turn = 0u; turn < TURNS; turn++) {
        stage_slabs(thread);
        fetch_slabs(tile, turn + 1u, thread);
        @unroll for (var k = 0u; k < SHARE; k++) {
            var columns: array<Four, WIDE>;
            @unroll for (var n = 0u; n < WIDE; n++) { columns[n] = staged_columns(thread, n, k); }
            @unroll for (var block = 0u; block < THREAD_ROWS / 4u; block++) {
                let rows = staged_rows(thread, block, k);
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
