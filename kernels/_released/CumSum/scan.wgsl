// Scans each tile, starting from the total of the tiles before it.
{% include "tile.wgsl" %}
{% from "_lib/cells.wgsl" import writer %}
{{ writer("sink", half, LANES, native_half) }}
{% if DOWN > 1 %}
{% include "prefix.wgsl" %}
{% else %}
fn sum_before(place: Place, carried: Sum, own: Sum) -> Sum { return carried; }
{% endif %}
{% if carry == "posted" %}
{% include "lookback.wgsl" %}
{% endif %}

fn carry_of(place: Place) -> Sum {
    let line = min(place.line, LINES - 1u);
    var carried = Sum();
    {% if carry == "scanned" %}
    carried = load_totals(total_index(line, place.tile));
    {% elif carry == "gathered" %}
    // This thread's share of the earlier tiles' totals.
    {% for first in range(0, TILES - 1, DOWN) %}
    if place.member + {{ first }}u < place.tile { carried += load_totals(total_index(line, place.member + {{ first }}u)); }
    {% endfor %}
    {% endif %}
    return carried;
}

fn emit(place: Place, item: u32, cell: Cell) {
    if !is_inside(place, item) { return; }
    {% if half %}
    put_sink(index_of(place, item), Bits(
        {% for lane in range(LANES) %}
        pack2x16float(vec2(cell{{ "[%d]" % lane if LANES > 1 }}, 0.0)),
        {% endfor %}
    ));
    {% else %}
    put_sink(index_of(place, item), bitcast<Bits>(cell));
    {% endif %}
}

fn main(group: u32, thread: u32) {
    {% if carry in ("gathered", "scanned") %}
    // Last tiles first: the pass before read them last, so they are the likeliest to be in the cache.
    let place = place_of(GROUPS - 1u - group, thread);
    {% else %}
    let place = place_of(group, thread);
    {% endif %}
    {% if carry == "posted" %}
    let old_stamp = read_stamp(thread, place.tile, place.line);
    {% endif %}
    {% for item in range(ITEMS) %}
    var cell{{ item }} = fetch(place, {{ item }}u);
    {% endfor %}
    let carried = carry_of(place);

    var running = Sum();
    {% for item in range(ITEMS) %}
    {% for lane in (range(LANES) | reverse if reverse else range(LANES)) if along or lane == 0 %}
    {% set value = "cell%d[%d]" % (item, lane) if along and LANES > 1 else "cell%d" % item %}
    {% if exclusive %}
    { let own = {{ value }}; {{ value }} = running; running += own; }
    {% else %}
    running += {{ value }};
    {{ value }} = running;
    {% endif %}
    {% endfor %}
    {% endfor %}

    {% if carry == "posted" %}
    share_stamp(thread, old_stamp);
    let within = sum_before(place, carried, running);
    let before = within + look_back(place, thread, within + running);
    {% else %}
    let before = sum_before(place, carried, running);
    {% endif %}
    {% for item in range(ITEMS) %}
    emit(place, {{ item }}u, cell{{ item }} + before);
    {% endfor %}
}
