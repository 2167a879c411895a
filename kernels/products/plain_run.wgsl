// Adds four terms to each of a thread's sums.
fn add_run(batch: u32, row: u32, column: u32, k: u32) {
    var rows: array<Four, THREAD_ROWS>;
    @unroll for (var m = 0u; m < THREAD_ROWS; m++) { rows[m] = left(batch, row + m, k); }
    @unroll for (var four = 0u; four < WIDE; four++) {
        @unroll for (var n = 0u; n < 4u; n++) {
            {% if RIGHT_ALONG %}
            if n < COLUMNS {
                let terms = right(batch, column + four * 4u + n, k);
                @unroll for (var m = 0u; m < THREAD_ROWS; m++) { sums[m * WIDE + four][n] += dot(rows[m], terms); }
            }
            {% else %}
            if TURNS * TEAM > 1u || k + n < DEPTH {
                let terms = right(batch, column + four * 4u, k + n);
                @unroll for (var m = 0u; m < THREAD_ROWS; m++) { sums[m * WIDE + four] += rows[m][n] * terms; }
            }
            {% endif %}
        }
    }
}
