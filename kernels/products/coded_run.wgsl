{% include "runs.wgsl" %}

// Adds a run of MatMulNBits' terms to each of a thread's sums. It has one batch, so `batch` is zero where it counts.
fn add_run(batch: u32, row: u32, column: u32, k: u32) {
    var rows: array<Terms, THREAD_ROWS>;
    @unroll for (var m = 0u; m < THREAD_ROWS; m++) { rows[m] = terms_of(row + m, k); }
    @unroll for (var c = 0u; c < THREAD_COLUMNS; c++) {
        let weights = weights_of(column + c, k);
        @unroll for (var m = 0u; m < THREAD_ROWS; m++) { sums[m * WIDE + c / 4u][c % 4u] += sum_of_run(rows[m], weights, batch); }
    }
}
