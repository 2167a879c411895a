// What both passes share. The tensor is [outer, LENGTH, WIDTH] cells, scanned along LENGTH; a line is one
// column of it. A workgroup takes a tile of ACROSS lines, and each of a line's DOWN threads takes ITEMS
// consecutive cells. A cell's lanes are neighbouring lines, or for the last axis (`along`) consecutive elements.
{% from "_lib/cells.wgsl" import reader, vector %}
alias Bits = {{ vector("u32", LANES) }};
alias Cell = {{ vector(scalar, LANES) }};
// What is carried from one cell to the next.
alias Sum = {{ scalar if along else "Cell" }};
{{ reader("source", half, LANES) }}

struct Place { line: u32, tile: u32, across: u32, member: u32 }

// Neighbouring threads take neighbouring memory.
fn place_of(group: u32, thread: u32) -> Place {
    let across = {{ "thread / DOWN" if WIDTH == 1 else "thread % ACROSS" }};
    let member = {{ "thread % DOWN" if WIDTH == 1 else "thread / ACROSS" }};
    return Place(group % BLOCKS * ACROSS + across, group / BLOCKS, across, member);
}

fn step_of(place: Place, item: u32) -> u32 {
    return (place.tile * DOWN + place.member) * ITEMS + item;
}

fn is_inside(place: Place, item: u32) -> bool {
    return {{ "place.line < LINES && " if LINES % ACROSS }}{{ "step_of(place, item) < LENGTH" if LENGTH % (DOWN * ITEMS) else "true" }};
}

fn index_of(place: Place, item: u32) -> u32 {
    let row = {{ "LENGTH - 1u - " if reverse }}step_of(place, item);
    return (place.line / WIDTH * LENGTH + row) * WIDTH + place.line % WIDTH;
}

fn total_index(line: u32, tile: u32) -> u32 {
    return (line / WIDTH * TILES + tile) * WIDTH + line % WIDTH;
}

// Cells outside the tensor count as zero. They load cell 0 and drop it, which needs no branch.
fn fetch(place: Place, item: u32) -> Cell {
    let inside = is_inside(place, item);
    let bits = select(Bits(), get_source(select(0u, index_of(place, item), inside)), inside);
    {% if half %}
    return Cell(
        {% for lane in range(LANES) %}
        unpack2x16float(bits{{ "[%d]" % lane if LANES > 1 }}).x,
        {% endfor %}
    );
    {% else %}
    return bitcast<Cell>(bits);
    {% endif %}
}

fn sum_of(cell: Cell) -> Sum { return {{ "dot(cell, Cell(1))" if along and LANES > 1 else "cell" }}; }

fn add(left: Sum, right: Sum) -> Sum { return left + right; }
