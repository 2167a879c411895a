// The compute roof of the matrix units: the subgroups share TURNS times PRODUCTS products, in chains.
diagnostic(off, chromium.subgroup_matrix_uniformity);
alias Sum = subgroup_matrix_result<{{ sum }}, N, M>;
const CHAINS = 4u;
var<workgroup> kept: array<{{ sum }}, CHAINS * M * N>;

fn main(group: u32, thread: u32) {
    let left = subgroup_matrix_left<{{ term }}, K, M>(0.01);
    let right = subgroup_matrix_right<{{ term }}, N, K>(0.02);
    var sums: array<Sum, CHAINS>;
    @unroll for (var n = 0u; n < CHAINS; n++) { sums[n] = Sum({{ sum }}(n)); }
    for (var turn = subgroup_id; turn < TURNS * PRODUCTS / CHAINS; turn += num_subgroups) {
        @unroll for (var n = 0u; n < CHAINS; n++) { sums[n] = subgroupMatrixMultiplyAccumulate(left, right, sums[n]); }
    }
    // Every subgroup stores the same values.
    @unroll for (var n = 0u; n < CHAINS; n++) { subgroupMatrixStore<row_major>(&kept, n * M * N, sums[n], N); }
    workgroupBarrier();
    // Never true, but the compiler cannot know that.
    if kept[(group + thread) % (CHAINS * M * N)] < 0.0 { sink[0] = 1u; }
}
