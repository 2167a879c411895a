// The first pass of a split axis: each tile's total, as [outer, TILES, WIDTH].
{% include "tile.wgsl" %}
{% from "_lib/team.wgsl" import team_fold %}

{{ team_fold("Sum", "add", DOWN, 1 if WIDTH == 1 else ACROSS) }}

fn main(group: u32, thread: u32) {
    let place = place_of(group, thread);
    var cells = fetch(place, 0u);
    {% for item in range(1, ITEMS) %}
    cells += fetch(place, {{ item }}u);
    {% endfor %}
    let total = fold_team(sum_of(cells), thread, place.member);
    if place.member == 0u && place.line < LINES { store_totals(total_index(place.line, place.tile), total); }
}
