// Scans down a tensor that is only INNER (2 or 3) elements wide. A thread takes all columns, one in each lane.
// A cell is four rows, which are INNER whole vectors. Cells and their rows are numbered in the order of the scan.
{% include "steps.wgsl" %}
{% include "prefix.wgsl" %}
{% if PARTS > 1 %}
{% include "lookback.wgsl" %}
{% endif %}
alias Cell = array<Terms, 4>;
const CELLS = (LENGTH + 3u) / 4u;
// Results go through here, so that neighbouring threads store neighbouring vectors and fill whole sectors of memory.
var<workgroup> staged: array<Terms, THREADS * INNER>;

fn first_row(step: u32) -> u32 { return 4u * select(step, CELLS - 1u - step, REVERSE); }

fn turned(row: u32) -> u32 { return select(row, 3u - row, REVERSE); }

fn place_of(step: u32, vector: u32) -> u32 { return seat.lines.x * LENGTH + first_row(step) * INNER + 4u * vector; }

fn staged_slot(in_team: u32) -> u32 { return (seat.thread - seat.member) * INNER + in_team; }

fn fetch(step: u32, may_be_first: bool) -> Cell {
    var cell: Cell;
    @unroll for (var n = 0u; n < INNER; n++) {
        let values = get_x(vec4(place_of(step, n)));
        @unroll for (var lane = 0u; lane < 4u; lane++) {
            let row = (4u * n + lane) / INNER;
            // Rows past the end would come first in a reverse scan.
            let beyond = REVERSE && may_be_first && first_row(step) + row >= LENGTH;
            cell[turned(row)][(4u * n + lane) % INNER] = select(values[lane], Term(), beyond);
        }
    }
    return cell;
}

fn sum_of(cell: Cell) -> Part { return (cell[0] + cell[1]) + (cell[2] + cell[3]); }

fn stage(own: Cell, before: Part) {
    var cell = own;
    var running = Part();
    @unroll for (var row = 0u; row < 4u; row++) {
        let earlier = running;
        running += cell[row];
        cell[row] = before + select(running, earlier, EXCLUSIVE);
    }
    @unroll for (var n = 0u; n < INNER; n++) {
        var values: Terms;
        @unroll for (var lane = 0u; lane < 4u; lane++) { values[lane] = cell[turned((4u * n + lane) / INNER)][(4u * n + lane) % INNER]; }
        staged[staged_slot(seat.member * INNER + n)] = values;
    }
}

fn write_staged(first_step: u32) {
    @unroll for (var n = 0u; n < INNER; n++) {
        let in_team = n * TEAM + seat.member;
        let step = first_step + in_team / INNER;
        let inside = step < CELLS && first_row(step) * INNER + in_team % INNER * 4u < LENGTH * INNER;
        put_y(vec4(place_of(step, in_team % INNER)), staged[staged_slot(in_team)], seat.wanted & vec4(inside));
    }
}

fn main(group: u32, thread: u32) {
    let part = take_seat(group, thread);
    var carried = Part();
    {% if PARTS > 1 %}
    let old_stamp = read_stamp(seat.thread, part, seat.team);
    {% endif %}
    var cells: array<Cell, ITEMS>;
    @unroll for (var item = 0u; item < ITEMS; item++) { cells[item] = fetch(step_of(part, item), item == 0u); }
    @unroll for (var item = 0u; item < ITEMS; item++) { sums[item] = sum_of(cells[item]); }
    let total = scan_sums(false);
    {% if PARTS > 1 %}
    share_stamp(seat.thread, old_stamp);
    carried = look_back(part, total);
    {% endif %}
    @unroll for (var item = 0u; item < ITEMS; item++) {
        workgroupBarrier();
        stage(cells[item], carried + sums[item]);
        workgroupBarrier();
        write_staged(part * TILE_CELLS + item * TEAM);
    }
}
