// For a team that is the whole workgroup, so that it does not matter which threads share a subgroup.
var<workgroup> subgroup_lowest: array<u32, THREADS>;

fn fold_team(own: u32, thread: u32, member: u32) -> u32 {
    var lowest = subgroupMin(own);
    if subgroup_invocation_id == 0u { subgroup_lowest[subgroup_id] = lowest; }
    workgroupBarrier();
    for (var other = subgroup_invocation_id; other < num_subgroups; other += subgroup_size) {
        lowest = min(lowest, subgroup_lowest[other]);
    }
    return subgroupMin(lowest);
}
