// A workgroup spans the row. Each thread keeps one run of its terms in registers, and takes it through all the
// workgroup's columns, LOADS at a turn. The next turn's weights are on their way while it multiplies.
{% include "operands.wgsl" %}
{% include "runs.wgsl" %}

// For each subgroup, of four threads or more, a sum for each column.
var<workgroup> subtotals: array<f32, THREADS / 4u * THREAD_COLUMNS>;

fn main(group: u32, thread: u32) {
    let first = group * THREAD_COLUMNS;
    let k = thread * RUN;
    let zero = group >> 31u;
    var next: array<Weights, LOADS>;
    @unroll for (var n = 0u; n < LOADS; n++) { next[n] = weights_of(first + n, k); }
    let terms = terms_of(0u, k);
    for (var turn = 0u; turn < THREAD_COLUMNS / LOADS; turn++) {
        let column = turn * LOADS;
        let weights = next;
        if column + LOADS < THREAD_COLUMNS {
            @unroll for (var n = 0u; n < LOADS; n++) { next[n] = weights_of(first + column + LOADS + n, k); }
        }
        @unroll for (var n = 0u; n < LOADS; n++) {
            let sum = subgroupAdd(sum_of_run(terms, weights[n], zero));
            if subgroup_invocation_id == 0u { subtotals[subgroup_id * THREAD_COLUMNS + column + n] = sum; }
        }
    }
    workgroupBarrier();
    if thread < THREAD_COLUMNS / 4u {
        var whole = Four();
        for (var subgroup = 0u; subgroup < (THREADS + subgroup_size - 1u) / subgroup_size; subgroup++) {
            let at = subgroup * THREAD_COLUMNS + 4u * thread;
            whole += Four(subtotals[at], subtotals[at + 1u], subtotals[at + 2u], subtotals[at + 3u]);
        }
        deliver(0u, 0u, 0u, first + 4u * thread, whole);
    }
}
