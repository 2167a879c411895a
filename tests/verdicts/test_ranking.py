from datetime import UTC, datetime, timedelta

import pytest

from farm.model.result import Result
from farm.verdicts.ranking import latest_results, rank
from tests.support.results import adapter, result

RED, GREEN, BLUE = (adapter(name, vendor=name) for name in ("red", "green", "blue"))


def test_only_shared_cases_count_and_coverage_shows_the_rest():
    red = [result("a", 2, on=RED, roof=1), result("b", 8, on=RED, roof=8), result("c", 1000, on=RED)]
    green = [result("a", 4, on=GREEN, roof=4), result("b", 16, on=GREEN, roof=16)]
    ranking = rank([*green, result("c", status="wrong", on=GREEN), *red], "vendor")
    assert (ranking.cases, ranking.shared_cases, ranking.warnings) == (3, 2, [])
    assert [(s.name, s.time_us, s.relative_time, s.roof_share, s.timed, s.failed) for s in ranking.standings] == [
        ("red", pytest.approx(4), pytest.approx(1), pytest.approx(0.5**0.5), 3, 0),
        ("green", pytest.approx(8), pytest.approx(2), pytest.approx(1), 2, 1),
    ]


def test_a_side_averages_its_adapters_best_configurations():
    results = [result(us=2, on=RED), result(us=50, on=RED, tunables={"N": 2}), result(us=8, on=GREEN)]
    [standing] = rank(results, "backend").standings
    assert (standing.time_us, len(standing.adapters)) == (pytest.approx(4), 2)


def test_a_side_is_software_only_if_all_its_adapters_are():
    results = [result(on=RED), result(on=adapter("cpu", vendor="Mesa", software=True))]
    kinds = {
        each.name: (each.software, each.partly_software)
        for by in ("vendor", "backend")
        for each in rank(results, by).standings
    }
    assert kinds == {"red": (False, False), "Mesa": (True, False), "Vulkan": (False, True)}


def test_a_side_with_no_times_is_last_and_disjoint_sides_are_not_ranked():
    ranking = rank([result(status="skipped", on=BLUE), result(on=RED)], "vendor")
    assert [(each.name, each.relative_time) for each in ranking.standings] == [("red", 1), ("blue", None)]
    disjoint = rank([result("a", on=RED), result("b", on=GREEN)], "adapter")
    assert [each.time_us for each in disjoint.standings] == [None, None]
    assert "nothing to rank" in disjoint.warnings[0]


def test_unlike_measurements_are_never_mixed_silently():
    [warning] = rank([result(on=RED), result(on=GREEN, cache="hot")], "vendor").warnings
    assert "cold, hot" in warning
    assert rank([result(on=RED), result(on=GREEN, case_hash="0" * 32)], "vendor").shared_cases == 0


def test_a_cliff_is_slow_on_one_adapter_only():
    times = {"cliff": (6, 6, 100), "slow everywhere": (40, 40, 200), "fine": (6, 6, 12)}
    results = [
        result(case, us, on=on) for case in times for us, on in zip(times[case], (RED, GREEN, BLUE), strict=True)
    ]
    [cliff] = rank(results, "vendor").cliffs
    assert (cliff.case, cliff.adapter, cliff.roof_share) == ("cliff", BLUE.id, 0.05)


def test_the_latest_result_wins_even_if_it_is_wrong():
    old = [result("a", measured_at=datetime(2020, 1, 1, tzinfo=UTC)), result("b")]
    merged = latest_results([[result("a", status="wrong")], old])
    assert {each.case: each.status for each in merged} == {"a": "wrong", "b": "ok"}


def test_a_later_check_does_not_replace_a_time():
    timed = result("a", 10)
    untimed = Result(**timed.model_dump(include={"op", "case", "adapter", "status", "case_hash", "source_hash"}))
    checked = untimed.model_copy(update={"measured_at": timed.measured_at + timedelta(days=1)})
    assert latest_results([[timed], [checked]]) == latest_results([[checked], [timed]]) == [timed]
