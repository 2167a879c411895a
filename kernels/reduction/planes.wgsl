// Pools with wide windows over small planes, GROUP_PLANES for each workgroup. A thread pools one whole row across,
// and then one whole column down. So each element is loaded once, and every tap's place is a constant.
{% include "_lib/builtin/tensors.wgsl" %}
{% include rule %}
{% include "counting.wgsl" %}
// An odd width puts neighbouring rows into different banks.
const PITCH = OUTPUTS_X | 1u;
var<workgroup> pooled_rows: array<Term, GROUP_PLANES * LENGTH_Y * PITCH>;

// Places in the padding before an axis wrap round, and so are also past its end.
fn pool_across(row: u32, slot: u32) {
    var line: array<Term, LENGTH_X>;
    @unroll for (var cell = 0u; cell < LENGTH_X / WIDE; cell++) {
        let terms = enter(get_x(vec4(row * LENGTH_X + cell * WIDE)));
        @unroll for (var lane = 0u; lane < WIDE; lane++) { line[cell * WIDE + lane] = terms[lane]; }
    }
    @unroll for (var column = 0u; column < OUTPUTS_X; column++) {
        var pooled = neutral();
        @unroll for (var tap = 0u; tap < TAPS_X; tap++) {
            let x = column * STRIDE_X + tap * DILATION_X - PAD_X;
            if x < LENGTH_X { pooled = merge(pooled, Terms(line[x])); }
        }
        pooled_rows[slot * PITCH + column] = pooled.x;
    }
}

fn pool_down(plane: u32, own_plane: u32, column: u32) {
    var line: array<Term, LENGTH_Y>;
    @unroll for (var y = 0u; y < LENGTH_Y; y++) { line[y] = pooled_rows[(own_plane * LENGTH_Y + y) * PITCH + column]; }
    @unroll for (var row = 0u; row < OUTPUTS_Y; row++) {
        var pooled = neutral();
        @unroll for (var tap = 0u; tap < TAPS_Y; tap++) {
            let y = row * STRIDE_Y + tap * DILATION_Y - PAD_Y;
            if y < LENGTH_Y { pooled = merge(pooled, Terms(line[y])); }
        }
        let result = leave(pooled, counts(row * STRIDE_Y - PAD_Y, vec4(column * STRIDE_X - PAD_X)));
        put_y(vec4((plane * OUTPUTS_Y + row) * OUTPUTS_X + column), result, vec4(true, vec3(false)));
    }
}

fn main(group: u32, thread: u32) {
    let first = group * GROUP_PLANES;
    let planes = min(GROUP_PLANES, PLANES - first);
    if thread < planes * LENGTH_Y { pool_across(first * LENGTH_Y + thread, thread); }
    workgroupBarrier();
    let own_plane = thread / OUTPUTS_X;
    if own_plane < planes { pool_down(first + own_plane, own_plane, thread % OUTPUTS_X); }
}
