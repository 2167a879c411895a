// Pools with small windows over planes. A thread takes a strip of ROWS outputs downwards and WIDE (4 or 1) across.
// It pools each input row across once, and then pools those down, so that windows share what they overlap in.
{% include "_lib/builtin/tensors.wgsl" %}
{% include rule %}
{% include "counting.wgsl" %}
const READ_ROWS = (ROWS - 1u) * STRIDE_Y + (TAPS_Y - 1u) * DILATION_Y + 1u;
// A row is read in cells of WIDE elements, and the first tap is this far into the first cell.
const SKIPPED = (WIDE - PAD_X % WIDE) % WIDE;
const CELLS = (SKIPPED + (WIDE - 1u) * STRIDE_X + (TAPS_X - 1u) * DILATION_X) / WIDE + 1u;
const STRIPS_X = OUTPUTS_X / WIDE;
const LAST_COLUMN = OUTPUTS_X - WIDE;
const STRIPS_Y = (OUTPUTS_Y + ROWS - 1u) / ROWS;

// Places in the padding before an axis wrap round, and so are also past its end.
fn pool_across(plane: u32, any_y: u32, left: u32) -> Terms {
    // The nearest row of the plane is in the window too, and reading it again is cheaper than a mask.
    let repeats = REPEATS_ARE_HARMLESS && DILATION_Y == 1u && OVERHANGS_Y;
    let y = select(any_y, u32(clamp(i32(any_y), 0, i32(LENGTH_Y) - 1)), repeats);
    let row_inside = repeats || !OVERHANGS_Y || y < LENGTH_Y;
    var cells: array<Terms, CELLS>;
    @unroll for (var cell = 0u; cell < CELLS; cell++) {
        let offset = cell * WIDE - SKIPPED;
        let x = left + offset;
        let always = !OVERHANGS_X || (offset - PAD_X < LENGTH_X && offset - PAD_X + LAST_COLUMN * STRIDE_X < LENGTH_X);
        let terms = enter(get_x(vec4((plane * LENGTH_Y + y) * LENGTH_X + x)));
        cells[cell] = select(neutral(), terms, row_inside & (always || x < LENGTH_X));
    }
    var pooled: Terms;
    @unroll for (var tap = 0u; tap < TAPS_X; tap++) {
        let at = SKIPPED + tap * DILATION_X + LANES % WIDE * STRIDE_X;
        let cell = at / WIDE;
        let lane = at % WIDE;
        let terms = Terms(cells[cell.x][lane.x], cells[cell.y][lane.y], cells[cell.z][lane.z], cells[cell.w][lane.w]);
        pooled = select(merge(pooled, terms), terms, tap == 0u);
    }
    return pooled;
}

fn main(group: u32, thread: u32) {
    let strip = group * THREADS + thread;
    let plane = strip / (STRIPS_X * STRIPS_Y);
    if plane >= PLANES { return; }
    let column = strip % STRIPS_X * WIDE;
    let first_row = strip / STRIPS_X % STRIPS_Y * ROWS;
    let left = column * STRIDE_X - PAD_X;
    let top = first_row * STRIDE_Y - PAD_Y;
    var rows: array<Terms, READ_ROWS>;
    @unroll for (var row = 0u; row < READ_ROWS; row++) { rows[row] = pool_across(plane, top + row, left); }
    @unroll for (var row = 0u; row < ROWS; row++) {
        var pooled = rows[row * STRIDE_Y];
        @unroll for (var tap = 1u; tap < TAPS_Y; tap++) { pooled = merge(pooled, rows[row * STRIDE_Y + tap * DILATION_Y]); }
        let result = leave(pooled, counts(top + row * STRIDE_Y, left + LANES * STRIDE_X));
        let at = (plane * OUTPUTS_Y + first_row + row) * OUTPUTS_X + column;
        put_y(vec4(at), result, vec4(first_row + row < OUTPUTS_Y, vec3(false)));
    }
}
