// Each thread compares LANES neighbouring elements. Floats are compared by their bits, because WGSL lets a
// driver assume that there are no NaNs and flush subnormals to zero.
{% from "_lib/indexing.wgsl" import locate, vector_writer %}
{% from "_lib/cells.wgsl" import reader, vector %}
alias Cell = {{ vector("u32", LANES) }};

{% for name, operand in operands.items() %}
{{ locate(name ~ "_index", operand.axes) }}
{{ reader(name, half, operand.lanes) }}

fn {{ name }}_cell(first: u32) -> Cell {
    {% if operand.per_lane %}
    return Cell(
        {% for lane in range(LANES) %}
        get_{{ name }}({{ name }}_index(first + {{ lane }}u)),
        {% endfor %}
    );
    {% else %}
    return Cell(get_{{ name }}({{ name }}_index(first) / {{ operand.lanes }}u));
    {% endif %}
}
{% endfor %}

fn equal(left: Cell, right: Cell) -> Cell {
    {% if infinity %}
    let magnitude = Cell({{ 0x7fff if half else 0x7fffffff }}u);
    let is_number = Cell((left & magnitude) <= Cell({{ infinity }}u));
    let both_zero = Cell(((left | right) & magnitude) == Cell());
    return (Cell(left == right) & is_number) | both_zero;
    {% else %}
    return Cell(left == right);
    {% endif %}
}

{% if LANES > 1 %}
{{ vector_writer("c", COUNT) }}
{% endif %}

fn main(group: u32, thread: u32) {
    let cell = group * THREADS + thread;
    if cell * LANES >= COUNT { return; }
    {{ "put" if LANES > 1 else "store" }}_c(cell, equal(a_cell(cell * LANES), b_cell(cell * LANES)));
}
