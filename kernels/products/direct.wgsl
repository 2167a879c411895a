// For products that use each term a few times at most, so that staging would gain nothing. A team of threads makes
// THREAD_ROWS by THREAD_COLUMNS results, and its members take runs of RUN terms in turn.
{% include "operands.wgsl" %}
alias Part = Four;
fn combine(a: Part, b: Part) -> Part { return a + b; }
{% include "_lib/builtin/fold.wgsl" %}

const WIDE = THREAD_COLUMNS / 4u;
var<private> sums: array<Four, THREAD_ROWS * WIDE>;
// It defines `add_run`.
{% include run_shader %}

fn main(group: u32, any_thread: u32) {
    const down = (ROWS + THREAD_ROWS - 1u) / THREAD_ROWS;
    const across = (COLUMNS + THREAD_COLUMNS - 1u) / THREAD_COLUMNS;
    let thread = team_thread(any_thread) % THREADS;
    let member = thread / TEAM_STRIDE % TEAM;
    let part = group % PARTS;
    let team = group / PARTS * (THREADS / TEAM) + thread / TEAM_SPAN * TEAM_STRIDE + thread % TEAM_STRIDE;
    let batch = team / (down * across);
    let row = team / across % down * THREAD_ROWS;
    let column = team % across * THREAD_COLUMNS;
    for (var turn = 0u; turn < TURNS; turn++) {
        // A single turn makes each k a constant.
        let first = (part * TURNS + select(turn, 0u, TURNS == 1u)) * STEP + member * RUN;
        @unroll for (var n = 0u; n < STEP / (TEAM * RUN); n++) { add_run(batch, row, column, first + n * TEAM * RUN); }
    }
    @unroll for (var n = 0u; n < THREAD_ROWS * WIDE; n++) {
        let whole = fold_team(sums[n], thread);
        if member == n % TEAM { deliver(part, batch, row + n / WIDE, column + n % WIDE * 4u, whole); }
    }
}
