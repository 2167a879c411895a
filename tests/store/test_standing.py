"""One rule says which result stands for a case: in the model, the history, the metrics, the baselines and `repro`."""

import random
import statistics

import pytest

from farm.model.result import headlines
from farm.reports.repro import choose_result
from farm.store import database
from farm.store.baselines import accept_baselines
from farm.store.database import Store
from farm.store.readings import latest_readings, reading_history
from farm.verdicts.history import find_histories
from tests.support.results import adapter, result, store_run

UNTIMED = dict.fromkeys(["median_us", "selection_us", "roof_us"]) | {"round_us": [], "roof_round_us": []}
OUTCOMES = [{"status": each} for each in ("wrong", "crashed", "timeout", "error", "skipped")]
OUTCOMES += [{"us": 10}, {"us": 20}, {"us": 30}, UNTIMED]
# Selection samples that a burst of load, or a lull in it, has spoilt.
OUTCOMES += [{"us": 12, "selection_us": 40}, {"us": 25, "selection_us": 9}]


def random_cases(seed):
    rng = random.Random(seed)
    return [
        result(f"c{case}", tunables={"N": number}, **outcome)
        for case in range(60)
        for number, outcome in enumerate(rng.sample(OUTCOMES, rng.randint(1, 3)))
    ]


def by_case(items):
    return {each.case: (each.status, each.median_us) for each in items}


def test_a_failure_outranks_a_time():
    for failure in ("wrong", "crashed", "timeout", "error"):
        assert headlines([result(), result(status=failure), result(status="skipped")])[0].status == failure


def test_spoilt_selection_samples_never_choose_a_much_slower_configuration():
    rng = random.Random(0)
    for _ in range(200):
        tried = [result(us=rng.uniform(10, 20), selection_us=rng.uniform(5, 40)) for _ in range(4)]
        assert headlines(tried)[0].median_us <= 1.33 * min(each.median_us for each in tried)


def test_the_choice_among_equal_configurations_does_not_flatter():
    rng = random.Random(0)

    def equals():
        return [result(us=rng.gauss(100, 3), selection_us=rng.gauss(100, 3)) for _ in range(4)]

    # The lowest median of four would average 97.
    assert statistics.mean(headlines(equals())[0].median_us for _ in range(400)) == pytest.approx(100, abs=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_everything_agrees(seed):
    cases = random_cases(seed)
    expected = by_case(headlines(cases))
    with Store() as store:
        store_run(store, "run", cases)
        assert by_case(latest_readings(store, 100)) == expected
        points = {each.case: (each.points[0].status, each.points[0].median_us) for each in find_histories(store)}
        assert points == {case: each for case, each in expected.items() if each[0] != "skipped"}
        assert by_case(accept_baselines(store, "run")) == {case: each for case, each in expected.items() if each[1]}
    assert by_case(choose_result([each for each in cases if each.case == case]) for case in expected) == expected


def test_a_store_of_format_1_is_brought_under_the_rule(tmp_path, monkeypatch):
    runs, path = [random_cases(seed) for seed in (3, 4)], tmp_path / "old.sqlite"
    with monkeypatch.context() as old:
        old.setattr(database, "FORMAT_VERSION", 1)
        old.setattr("farm.store.results.contest_us", lambda each: each.selection_us)
        with Store(path) as store:
            # Format 1's own triggers do the filing. They ignore the column that today's code also writes.
            store.query("ALTER TABLE results ADD COLUMN standing")
            store.query("CREATE TEMP TABLE last_deleted_job AS SELECT 0 AS id")
            for number, cases in enumerate(runs):
                store_run(store, f"run{number}", cases)
            store.query("ALTER TABLE results DROP COLUMN standing")
    with Store(path) as migrated, Store(tmp_path / "new.sqlite") as fresh:
        for number, cases in enumerate(runs):
            store_run(fresh, f"run{number}", cases)
        old, new = (sorted(map(repr, reading_history(each, adapter().id, 0))) for each in (migrated, fresh))
        assert old == new
        failing = {case: each for case, each in by_case(headlines(runs[1])).items() if each != ("ok", None)}
        assert failing.items() <= by_case(latest_readings(migrated, 100)).items()
        store_run(migrated, "later", [result("c0", 5)])
        assert by_case(latest_readings(migrated, 100))["c0"] == ("ok", 5)
