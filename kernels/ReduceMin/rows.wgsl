// The minimum of each contiguous row, or of each of its SPLITS parts. A team of DOWN threads reads a part as
// whole vectors, whatever the row's alignment, and masks the lanes that belong to a neighbouring row.
{% include "keys.wgsl" %}
{% from "_lib/cells.wgsl" import writer %}
{% from "_lib/team.wgsl" import team_fold %}
{% set lanes = 8 if source_half else 4 %}
{{ writer("sink", sink_half, 1) }}

fn lowest_in(words: vec4<u32>, index: u32, row_start: u32) -> u32 {
    var lowest = HIGHEST;
    {% for lane in range(lanes) %}
    {% set bits = "words[%d] >> %du" % (lane // 2, lane % 2 * 16) if source_half else "words[%d]" % lane %}
    {% if LENGTH % lanes %}
    lowest = min(lowest, select(HIGHEST, key_of({{ bits }}), index * {{ lanes }}u + {{ lane }}u - row_start < LENGTH));
    {% else %}
    lowest = min(lowest, key_of({{ bits }}));
    {% endif %}
    {% endfor %}
    return lowest;
}

{% if by_subgroups %}
var<workgroup> subgroup_lowest: array<u32, THREADS>;

// The team is the whole workgroup, so it does not matter which threads share a subgroup.
fn fold_team(own: u32, thread: u32, member: u32) -> u32 {
    let lowest = subgroupMin(own);
    if subgroup_invocation_id == 0u { subgroup_lowest[subgroup_id] = lowest; }
    workgroupBarrier();
    var value = lowest;
    if member == 0u {
        for (var other = 0u; other < num_subgroups; other++) { value = min(value, subgroup_lowest[other]); }
    }
    return value;
}
{% else %}
{{ team_fold("u32", "min", DOWN, 1) }}
{% endif %}

fn main(group: u32, thread: u32) {
    let team = group * (THREADS / DOWN) + thread / DOWN;
    let member = thread % DOWN;
    let row_start = min(team, TEAMS - 1u) / SPLITS * LENGTH;
    let last = (row_start + LENGTH - 1u) / {{ lanes }}u;
    var index = row_start / {{ lanes }}u + team % SPLITS * (LOOPS * UNROLL * DOWN) + member;
    var lowest = HIGHEST;
    {{ "for (var turn = 0u; turn < LOOPS; turn++)" if LOOPS > 1 }} {
        // Reading the last vector again is harmless to a minimum, and cheaper than a branch.
        {% for step in range(UNROLL) %}
        let index{{ step }} = min(index + {{ step }}u * DOWN, last);
        let words{{ step }} = load_source(index{{ step }});
        {% endfor %}
        {% for step in range(UNROLL) %}
        lowest = min(lowest, lowest_in(words{{ step }}, index{{ step }}, row_start));
        {% endfor %}
        index += UNROLL * DOWN;
    }
    lowest = fold_team(lowest, thread, member);
    if member == 0u && team < TEAMS { put_sink(team, bits_of(lowest)); }
}
