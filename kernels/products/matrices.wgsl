// Each subgroup multiplies a patch of the tile on the matrix units, from float16 into float32.
//
// Unless Dawn can prove that a matrix lies inside its array, it chooses the stride while the shader runs, and
// NVIDIA's loads become several times slower. It proves that only within one function, from remainders and constants.
diagnostic(off, chromium.subgroup_matrix_uniformity);
{% include "slabs.wgsl" %}
alias Staged = vec4<f16>;
alias LeftMatrix = subgroup_matrix_left<f16, UNIT_DEPTH, UNIT_ROWS>;
alias RightMatrix = subgroup_matrix_right<f16, UNIT_COLUMNS, UNIT_DEPTH>;
alias SumMatrix = subgroup_matrix_result<f32, UNIT_COLUMNS, UNIT_ROWS>;

const PATCHES_DOWN = TILE_ROWS / PATCH_ROWS;
const PATCHES = PATCHES_DOWN * (TILE_COLUMNS / PATCH_COLUMNS);
const DOWN = PATCH_ROWS / UNIT_ROWS;
const ACROSS = PATCH_COLUMNS / UNIT_COLUMNS;
const UNIT_FOURS = UNIT_ROWS * UNIT_COLUMNS / 4u;
var<workgroup> slabs: array<Staged, SLABS_SIZE>;
// One matrix of each patch at a time, on its way out.
var<workgroup> finished: array<vec4f, PATCHES * UNIT_FOURS>;

fn left_matrix(own: u32, n: u32, k: u32) -> LeftMatrix {
    let line = own % PATCHES_DOWN * (PATCH_ROWS / 4u) + n % DOWN * (UNIT_ROWS / 4u);
    let term = k % (STEP / UNIT_DEPTH) * (UNIT_DEPTH / 4u);
    {% if LEFT_ALONG %}
    return subgroupMatrixLoad<LeftMatrix, row_major>(&slabs, line * 4u * LEFT_PITCH + term, LEFT_PITCH);
    {% else %}
    return subgroupMatrixLoad<LeftMatrix, col_major>(&slabs, term * 4u * LEFT_PITCH + line, LEFT_PITCH);
    {% endif %}
}

fn right_matrix(own: u32, n: u32, k: u32) -> RightMatrix {
    let line = own % PATCHES / PATCHES_DOWN * (PATCH_COLUMNS / 4u) + n % ACROSS * (UNIT_COLUMNS / 4u);
    let term = k % (STEP / UNIT_DEPTH) * (UNIT_DEPTH / 4u);
    {% if RIGHT_ALONG %}
    return subgroupMatrixLoad<RightMatrix, col_major>(&slabs, LEFT_SIZE + line * 4u * RIGHT_PITCH + term, RIGHT_PITCH);
    {% else %}
    return subgroupMatrixLoad<RightMatrix, row_major>(&slabs, LEFT_SIZE + term * 4u * RIGHT_PITCH + line, RIGHT_PITCH);
    {% endif %}
}

// Delivers the nth matrix of each patch from `first` on that has a subgroup.
fn deliver_finished(tile: Tile, first: u32, n: u32, thread: u32) {
    @unroll for (var share = 0u; share < (PATCHES * UNIT_FOURS + THREADS - 1u) / THREADS; share++) {
        let index = share * THREADS + thread;
        let own = first + index / UNIT_FOURS;
        if own < min(PATCHES, first + num_subgroups) {
            let row = own % PATCHES_DOWN * PATCH_ROWS + n / ACROSS * UNIT_ROWS + index % UNIT_FOURS * 4u / UNIT_COLUMNS;
            let column = own / PATCHES_DOWN * PATCH_COLUMNS + n % ACROSS * UNIT_COLUMNS + index * 4u % UNIT_COLUMNS;
            deliver(tile.part, tile.batch, tile.row + row, tile.column + column, finished[index]);
        }
    }
}

fn main(group: u32, any_thread: u32) {
    let thread = any_thread % THREADS;
    let tile = tile_of(group);
    // One round, unless the subgroups are wider than the planner took them to be.
    for (var first = 0u; first < PATCHES; first += num_subgroups) {
        let own = first + subgroup_id;
        var sums: array<SumMatrix, DOWN * ACROSS>;
        // Dawn does not zero matrices again at a loop's next turn.
        @unroll for (var n = 0u; n < DOWN * ACROSS; n++) { sums[n] = SumMatrix(0.0); }
        fetch_slabs(tile, 0u, thread);
        for (var turn = 0u; turn < TURNS; turn++) {
            stage_slabs(thread);
            fetch_slabs(tile, turn + 1u, thread);
            @unroll for (var k = 0u; k < STEP / UNIT_DEPTH; k++) {
                var rows: array<LeftMatrix, DOWN>;
                @unroll for (var n = 0u; n < DOWN; n++) { rows[n] = left_matrix(own, n, k); }
                @unroll for (var m = 0u; m < ACROSS; m++) {
                    let columns = right_matrix(own, m, k);
                    @unroll for (var n = 0u; n < DOWN; n++) {
                        sums[n * ACROSS + m] = subgroupMatrixMultiplyAccumulate(rows[n], columns, sums[n * ACROSS + m]);
                    }
                }
            }
        }
        @unroll for (var n = 0u; n < DOWN * ACROSS; n++) {
            if own < PATCHES { subgroupMatrixStore<row_major>(&finished, subgroup_id % PATCHES * UNIT_FOURS, sums[n], UNIT_COLUMNS / 4u); }
            workgroupBarrier();
            deliver_finished(tile, first, n, thread);
            workgroupBarrier();
        }
    }
}
