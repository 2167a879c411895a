// Combines the values of a team: TEAM threads (a power of two) that lie TEAM_STRIDE apart.
// The including shader defines `alias Part` and `fn combine(a: Part, b: Part) -> Part`.
// With `shuffles`, Part is a scalar or a vector, and both THREADS and TEAM_STRIDE are powers of two.
const TEAM_SPAN = TEAM * TEAM_STRIDE;
// A barrier costs more than a few loads.
const FAN_IN = 8u;
const TEAM_BITS = countTrailingZeros(TEAM);
const FAN_LEVELS = (TEAM_BITS + 2u) / 3u;
var<workgroup> team_parts: array<Part, select(1u, THREADS, TEAM > 1u)>;

// Use this in place of `thread` throughout, since WGSL does not say which threads share a subgroup.
fn team_thread(thread: u32) -> u32 {
    {% if shuffles %}
    return subgroup_id * subgroup_size + subgroup_invocation_id;
    {% else %}
    return thread;
    {% endif %}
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
            let first = thread - thread / reach % count * reach;
            part = team_parts[first];
            @unroll for (var other = 1u; other < FAN_IN; other++) {
                if other < count { part = combine(part, team_parts[first + other * reach]); }
            }
            reach *= FAN_IN;
        }
    }
    return part;
}
