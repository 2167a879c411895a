import random
import re

import pytest

from farm.verdicts.commit_history import find_commit_histories
from farm.verdicts.history import find_histories
from tests.support.command import farm, farm_json
from tests.support.results import adapter, at_commit, result, store_run


def record(store, times, **fields):
    for time in times:
        store_run(store, f"run{random.random()}", [result(us=time, **fields)])


def steps(history):
    return [(step.verdict, [each.what for each in step.differences]) for step in history.steps]


def test_steps_name_what_changed_and_the_line_runs_on_through_a_new_driver(store):
    record(store, [10, 10.1, 9.9, 10])
    record(store, [12, 12.1, 11.9], on=adapter(driver="2.0"))
    record(store, [1], on=adapter(driver="2.0"), kernel="bad", status="wrong")
    record(store, [6, 6.05], on=adapter(driver="2.0"), kernel="fast")
    [history] = find_histories(store)
    assert steps(history) == [
        ("slower", ["driver"]),
        ("broken", ["kernel"]),
        ("faster", ["kernel"]),
        ("fixed", ["kernel"]),
    ]
    assert (history.steps[0].ratio, history.steps[0].runs) == (pytest.approx(1.2), 3)
    assert history.steps[0].run == history.points[4].run

    assert farm_json("history")["histories"][0]["steps"][0]["differences"] == [
        {"what": "driver", "base": "1.0", "new": "2.0"}
    ]
    assert "driver: 1.0 → 2.0" in farm("history", "--case", "ca*", "--op", "op", "--adapter", "acme").stdout
    assert "no stored result" in farm("history", "--case", "other", expect=2).stderr


def test_one_odd_run_a_small_shift_and_an_experiment_are_not_steps(store):
    record(store, [10, 10, 10, 30, 10, 10, *[10.3] * 8])
    store_run(store, "experiment", [result(us=99)], experiment=True)
    [history] = find_histories(store)
    assert (len(history.points), history.steps) == (14, [])
    assert len(find_histories(store, runs=5)[0].points) == 5


def test_a_step_that_the_roof_shares_says_so_and_is_unclear_until_it_repeats(store):
    record(store, [10, 10, 10])
    record(store, [20], roof=10)
    assert steps(find_histories(store)[0]) == [("unclear", ["roof"])]
    record(store, [20], roof=10)
    assert steps(find_histories(store)[0]) == [("slower", ["roof"])]


def test_drivers_measured_side_by_side_have_their_own_lines(store):
    for run in range(3):
        store_run(store, f"run{run}", [result(us=10), result(us=40, on=adapter(driver="2.0"))])
    assert [(len(each.points), each.steps) for each in find_histories(store)] == [(3, []), (3, [])]


def test_noise_makes_no_steps_and_hides_no_large_one(store):
    rng = random.Random(1)
    for run in range(30):
        quiet = [result(f"quiet{n}", 10 * rng.lognormvariate(0, 0.04)) for n in range(20)]
        stepped = result("stepped", (13 if run >= 18 else 10) * rng.lognormvariate(0, 0.04))
        store_run(store, f"run{run}", [*quiet, stepped])
    assert [(each.case, step.run) for each in find_histories(store) for step in each.steps] == [("stepped", "run18")]


def test_a_case_that_was_made_smaller_is_not_faster(store):
    for run in range(8):
        store_run(store, f"run{run}", [result() if run < 4 else result(us=5, case_hash="0" * 32)])
    [step] = find_histories(store)[0].steps
    assert (step.run, step.verdict, [each.what for each in step.differences]) == ("run4", "unclear", ["case"])


@pytest.mark.parametrize("by_commit", [False, True])
def test_a_case_has_the_same_steps_whatever_is_selected_with_it(store, by_commit):
    """The steps range from too small to find to plain, so that some lie where a laxer test would tip them."""
    rng = random.Random(2)
    sizes = {f"case{n}": 1.04 + n * 0.004 for n in range(30)}
    for run in range(8):
        times = {case: 10 * size ** (run >= 4) * rng.lognormvariate(0, 0.025) for case, size in sizes.items()}
        results = [result(case, us, kernel=f"late={run >= 4}") for case, us in times.items()]
        store_run(store, f"run{run}", results, **(at_commit(run + 1) if by_commit else {}))
    find = find_commit_histories if by_commit else find_histories
    together = find(store)
    assert 0 < sum(bool(each.steps) for each in together) < len(sizes)
    for each in together:
        assert find(store, lambda adapter, op, case, wanted=each.case: case == wanted) == [each]


def test_the_command_shows_times(store):
    for run, us in enumerate([10, 10, 10, 13, 13, 13.2]):
        store_run(store, f"run{run}", [result(us=us), result("steady", 7)])
    overview = farm("history").stdout
    assert re.search(r"Op case +6 +10.0 +11.5 +13.2\n", overview) and re.search(r"Op steady +6( +7.00){3}", overview)
    assert re.search(r"slower +Op case +10.0 +13.0 +1.30 +3 +at run run3", overview)
    assert re.search(r"run2 +10.0\n.* run3 +13.0 +slower\n", farm("history", "--case", "case").stdout)
