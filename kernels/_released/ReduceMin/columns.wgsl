// A line is a column of [outer, LENGTH, WIDTH] cells, and a cell's lanes are neighbouring outputs.
{% from "_lib/cells.wgsl" import reader %}
{{ reader("source", source_half, LANES) }}

fn cell_index(line: u32, step: u32) -> u32 {
    return (line / WIDTH * LENGTH + min(step, max(LENGTH, 1u) - 1u)) * WIDTH + line % WIDTH;
}

fn fetch(index: u32) -> Cell { return get_source(index); }

fn keys_in(cell: Cell, index: u32, line: u32) -> Cell { return cell_key(cell); }
