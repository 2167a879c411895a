"""With many operators and cases, the terminal stays short."""

import re

from tests.support.bench import built_in
from tests.support.command import farm
from tests.support.results import result, store_run


def test_a_long_run_has_a_row_for_each_operator(store):
    results = [result(f"fine{n}", us=5.0 * (1, 4)[n % 2], op="Fast") for n in range(90)]
    results += [result(f"odd{n}", status="skipped", op="Odd") for n in range(30)]
    results += [result("bad", status="wrong", op="Odd"), result("warm", us=15.0, op="Fast", cache="hot")]
    store_run(store, "long", results)
    brief = farm("show", expect=1).stdout
    assert len(brief.splitlines()) < 30 and "fine7" not in brief
    assert re.search(r"Fast +90 +2.00× +4.00× +cold time", brief) and re.search(r"Fast +1 +3.00× +3.00× +hot", brief)
    assert re.search(r"Odd +31 +1 +30", brief)
    assert all(text in brief for text in ("wrong: Odd bad", "and 20 more skipped", "farm show long --op OP"))

    one = farm("show", "--op", "fast").stdout
    assert "fine89" in one and "odd" not in one
    assert all(text in farm("show", "--full", expect=1).stdout for text in ("fine89", "skipped: Odd odd29"))
    assert "did you mean 'Fast'?" in farm("show", "--op", "Fats", expect=2).stderr


def test_the_operators_take_a_line_each():
    lines = farm("ops").stdout.splitlines()
    assert len(built_in()) < len(lines) < len(built_in()) + 10 and "elementwise:" in lines
    assert 'attributes: approximate="none"' in farm("ops", "--op", "gelu").stdout
