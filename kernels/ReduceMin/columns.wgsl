// The minimum down each column of [outer, LENGTH, WIDTH] cells, or down each of its SPLITS parts.
// A workgroup is ACROSS neighbouring columns, so that its loads coalesce, by DOWN threads for each.
{% include "keys.wgsl" %}
{% from "_lib/cells.wgsl" import reader, vector, writer %}
{% from "_lib/team.wgsl" import team_fold %}
alias Cell = {{ vector("u32", LANES) }};
{{ reader("source", source_half, LANES) }}
{{ writer("sink", sink_half, LANES) }}
{{ team_fold("Cell", "min", DOWN, ACROSS) }}

{% for convert in ("key", "bits") %}
fn cell_{{ convert }}(cell: Cell) -> Cell {
    return Cell(
        {% for lane in range(LANES) %}
        {{ convert }}_of(cell{{ "[%d]" % lane if LANES > 1 }}),
        {% endfor %}
    );
}
{% endfor %}

fn main(group: u32, thread: u32) {
    let split = group / BLOCKS;
    let member = thread / ACROSS;
    let own_column = group % BLOCKS * ACROSS + thread % ACROSS;
    let column = min(own_column, COLUMNS - 1u);
    let top = column / WIDTH * LENGTH * WIDTH + column % WIDTH;
    var row = split * (LOOPS * UNROLL * DOWN) + member;
    var lowest = Cell(HIGHEST);
    {% if LENGTH %}
    {{ "for (var turn = 0u; turn < LOOPS; turn++)" if LOOPS > 1 }} {
        // Reading the last row again is harmless to a minimum, and cheaper than a branch.
        {% for step in range(UNROLL) %}
        let cell{{ step }} = get_source(top + min(row + {{ step }}u * DOWN, LENGTH - 1u) * WIDTH);
        {% endfor %}
        {% for step in range(UNROLL) %}
        lowest = min(lowest, cell_key(cell{{ step }}));
        {% endfor %}
        row += UNROLL * DOWN;
    }
    {% endif %}
    lowest = fold_team(lowest, thread, member);
    if member == 0u && own_column < COLUMNS {
        put_sink((column / WIDTH * SPLITS + split) * WIDTH + column % WIDTH, cell_bits(lowest));
    }
}
