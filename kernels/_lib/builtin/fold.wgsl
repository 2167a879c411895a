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

{% if shuffles %}
// If no thread has to read more than so many other subgroups' values, each subgroup combines them all for itself.
// That takes fewer barriers than a leader does, and less code, which a cold launch has to fetch.
const MOST_READS = 8u;

fn members_in_subgroup() -> u32 { return clamp(subgroup_size / TEAM_STRIDE, 1u, TEAM); }

fn has_few_subgroups() -> bool {
    let members = members_in_subgroup();
    return TEAM > members && TEAM <= MOST_READS * members * members;
}

// Over the members that share a subgroup, or only over each `count` of them.
fn fold_subgroup(own: Part, count: u32) -> Part {
    var part = own;
    @unroll for (var level = 0u; level < TEAM_BITS; level++) {
        if (1u << level) < min(count, members_in_subgroup()) { part = combine(part, subgroupShuffleXor(part, TEAM_STRIDE << level)); }
    }
    return part;
}

fn publish(part: Part, thread: u32) {
    workgroupBarrier();
    if thread / TEAM_STRIDE % members_in_subgroup() == 0u { team_parts[slot_of(thread, thread / TEAM_STRIDE % TEAM / members_in_subgroup())] = part; }
    workgroupBarrier();
}

// For the value of a team's nth subgroup.
fn slot_of(thread: u32, n: u32) -> u32 { return thread / TEAM_SPAN * TEAM_SPAN + n * TEAM_STRIDE + thread % TEAM_STRIDE; }

// The subgroup whose value a thread reads at its nth turn.
fn source_of(thread: u32, turn: u32) -> u32 {
    let members = members_in_subgroup();
    return (turn * members + thread / TEAM_STRIDE % members) % (TEAM / members);
}
{% endif %}

// All threads of the workgroup must call it, and all members get the result.
fn fold_team(own: Part, thread: u32) -> Part {
    var part = own;
    var reach = TEAM_STRIDE;
    {% if shuffles %}
    part = fold_subgroup(part, TEAM);
    reach *= members_in_subgroup();
    if has_few_subgroups() {
        let subgroups = TEAM / members_in_subgroup();
        publish(part, thread);
        part = team_parts[slot_of(thread, source_of(thread, 0u))];
        @unroll for (var turn = 1u; turn < MOST_READS; turn++) {
            if turn * members_in_subgroup() < subgroups { part = combine(part, team_parts[slot_of(thread, source_of(thread, turn))]); }
        }
        return fold_subgroup(part, subgroups);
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
