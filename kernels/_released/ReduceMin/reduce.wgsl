// The minimum of each line, or of each of its SPLITS parts. A workgroup takes one part of ACROSS lines, with a
// team of DOWN threads for each. With a mailbox, the last part's team goes on to gather the other parts.
{% from "_lib/cells.wgsl" import vector, writer %}
{% from "_lib/mailbox.wgsl" import mailbox %}
{% from "_lib/team.wgsl" import team_fold %}
alias Cell = {{ vector("u32", LANES) }};
{% include "keys.wgsl" %}
{% include "rows.wgsl" if by_rows else "columns.wgsl" %}
{{ writer("sink", sink_half, LANES) }}
{% if by_subgroups %}
{% include "subgroup_fold.wgsl" %}
{% else %}
{{ team_fold("Cell", "min", DOWN, 1 if by_rows else ACROSS) }}
{% endif %}

// Steps past a line's end read its last cell again, which is harmless to a minimum and cheaper than a branch.
fn share_of(line: u32, split: u32, member: u32) -> Cell {
    var lowest = Cell(HIGHEST);
    {% if LENGTH %}
    var step = split * (LOOPS * UNROLL * DOWN) + member;
    {{ "for (var turn = 0u; turn < LOOPS; turn++) " if LOOPS > 1 }}{
        {% for n in range(UNROLL) %}
        let index{{ n }} = cell_index(line, step + {{ n }}u * DOWN);
        let cell{{ n }} = fetch(index{{ n }});
        {% endfor %}
        {% for n in range(UNROLL) %}
        lowest = min(lowest, keys_in(cell{{ n }}, index{{ n }}, line));
        {% endfor %}
        step += UNROLL * DOWN;
    }
    {% endif %}
    return lowest;
}

{% if posting %}
{{ mailbox(LINES, LANES) }}

fn lowest_of(line: u32, split: u32) -> Cell {
    let delivery = collect(split, line);
    if delivery.arrived { return delivery.letter; }
    var lowest = Cell(HIGHEST);
    for (var step = split * (LOOPS * UNROLL * DOWN); step < (split + 1u) * (LOOPS * UNROLL * DOWN); step++) {
        let index = cell_index(line, step);
        lowest = min(lowest, keys_in(fetch(index), index, line));
    }
    return lowest;
}
{% endif %}

fn main(group: u32, thread: u32) {
    let split = group / BLOCKS;
    let member = {{ "thread % DOWN" if by_rows else "thread / ACROSS" }};
    let own_line = group % BLOCKS * ACROSS + {{ "thread / DOWN" if by_rows else "thread % ACROSS" }};
    let line = min(own_line, LINES - 1u);
    let writes = member == 0u && own_line < LINES;
    {% if posting %}
    let old_stamp = read_stamp(thread, split, line);
    var lowest = share_of(line, split, member);
    share_stamp(thread, old_stamp);
    let part = fold_team(lowest, thread, member);
    if writes { post(split, line, part); }
    if split < SPLITS - 1u { return; }
    for (var other = member; other < split; other += DOWN) { lowest = min(lowest, lowest_of(line, other)); }
    workgroupBarrier();
    lowest = fold_team(lowest, thread, member);
    if writes { put_sink(line, cell_bits(lowest)); }
    {% else %}
    let lowest = fold_team(share_of(line, split, member), thread, member);
    if writes { put_sink((line / WIDTH * SPLITS + split) * WIDTH + line % WIDTH, cell_bits(lowest)); }
    {% endif %}
}
