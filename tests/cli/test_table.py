import random
import re

from rich.cells import cell_len

from farm.cli.table import Table


def texts(table, width):
    return [line.text for line in table.lines(width)]


def test_no_cell_is_cut_broken_or_run_into_another_at_any_width():
    rng = random.Random(0)
    for _ in range(300):
        width = rng.randint(60, 140)
        names = [f"adapter number {n}" for n in range(rng.randint(1, 4))]
        table = Table("kind", "case", *names, numeric=names, notes="notes", stack=True)
        expected = []
        for row in range(rng.randint(1, 6)):
            case = "".join(rng.choices("ab-_/名", k=rng.randint(1, 45))) + str(row)
            cells = [rng.choice(["same", "unclear"]), case, *(str(rng.randint(1, 10**5)) for _ in names)]
            note = ["word"] * rng.randint(0, 30)
            table.add(*cells, notes=[" ".join(note)])
            expected += [*cells, *note]
        lines = texts(table, width)
        rule = next(index for index, line in enumerate(lines) if line.startswith("─"))
        assert " ".join(lines[rule + 1 :]).split() == expected
        assert all(any(name in line for line in lines[:rule]) for name in names)
        assert all(cell_len(line) <= width and line == line.rstrip() for line in lines)


def test_a_long_name_costs_only_its_own_row_a_line_and_the_figures_stay_aligned():
    table = Table("case", "µs", numeric=["µs"])
    for name, time in (("short", "1.5"), ("x" * 38, "22.5"), ("other", "333.5")):
        table.add(name, time)
    assert texts(table, 40)[2:] == ["short    1.5", "x" * 38, "        22.5", "other  333.5"]


def test_a_note_takes_its_longest_wording_that_fits():
    table = Table("case", notes="notes")
    table.add("a", notes=["tiles SIZE=128 (batched)", "tiles (batched)", "(batched)"])
    rows = {width: table.lines(width)[2:] for width in (30, 21, 14)}
    assert [(line.text, line.shortened) for lines in rows.values() for line in lines] == [
        ("a     tiles SIZE=128 (batched)", False),
        ("a     tiles (batched)", True),
        ("a", True),
        ("    (batched)", True),
    ]


def test_adapters_become_subheadings_only_where_room_is_short():
    table = Table("case", "adapter", section="adapter")
    for case, adapter in (("a", "first adapter"), ("b", "second adapter"), ("c", "first adapter")):
        table.add(case, adapter)
    assert re.fullmatch(r"c +first adapter", texts(table, 80)[-1])
    assert texts(table, 18)[2:] == ["On first adapter:", "a", "c", "On second adapter:", "b"]
