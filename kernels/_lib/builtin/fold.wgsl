// Combines the values of a team: TEAM threads (a power of two) that lie TEAM_STRIDE apart.
// The including shader defines `alias Part` and `fn combine(a: Part, b: Part) -> Part`.
// With `shuffles`, Part is a scalar or a vector, and both THREADS and TEAM_STRIDE are powers of two.
const TEAM_SPAN = TEAM * TEAM_STRIDE;
const TEAM_BITS = countTrailingZeros(TEAM);
// Through workgroup memory, a leader combines up to FAN_IN values at each level. It takes them in batches, which
// keeps a sum's chain of roundings short.
const FAN_IN = min(32u, TEAM);
const FAN_BATCH = min(8u, TEAM);
const FAN_LEVELS = (TEAM_BITS + 4u) / 5u;
var<workgroup> team_parts: array<Part, select(1u, THREADS, TEAM > 1u)>;

// Use this in place of `thread` throughout, since WGSL does not say which threads share a subgroup.
fn team_thread(thread: u32) -> u32 {
    {% if shuffles %}
    return subgroup_id * subgroup_size + subgroup_invocation_id;
    {% else %}
    return thread;
    {% endif %}
}

fn fold_slots(first: u32, apart: u32, count: u32) -> Part {
    var whole: Part;
    @unroll for (var batch = 0u; batch < FAN_IN / FAN_BATCH; batch++) {
        let start = batch * FAN_BATCH;
        if start < count {
            var some = team_parts[first + start * apart];
            @unroll for (var n = 1u; n < FAN_BATCH; n++) {
                if n < count { some = combine(some, team_parts[first + (start + n) * apart]); }
            }
            whole = select(combine(whole, some), some, batch == 0u);
        }
    }
    return whole;
}

// All threads of the workgroup must call it, and all members get the result.
fn fold_team(own: Part, thread: u32) -> Part {
    var part = own;
    var reach = TEAM_STRIDE;
    {% if shuffles %}
    @unroll for (var level = 0u; level < TEAM_BITS; level++) {
        if reach < subgroup_size {
            part = combine(part, subgroupShuffleXor(part, TEAM_STRIDE << level));
            reach *= 2u;
        }
    }
    {% endif %}
    @unroll for (var level = 0u; level < FAN_LEVELS; level++) {
        if reach < TEAM_SPAN {
            workgroupBarrier();
            team_parts[thread] = part;
            workgroupBarrier();
            let count = min(FAN_IN, TEAM_SPAN / reach);
            let rank = thread / reach % count;
            if rank == 0u { team_parts[thread] = fold_slots(thread, reach, count); }
            workgroupBarrier();
            part = team_parts[thread - rank * reach];
            reach *= FAN_IN;
        }
    }
    return part;
}
