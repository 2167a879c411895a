import csv

import pytest

from farm.reports.csv_export import export_csv
from farm.reports.html.content import gather
from farm.reports.metrics.exposition import exposition
from farm.store.baselines import accept_baselines, baselines_for
from farm.verdicts.compare import compare_adapters, compare_results
from farm.verdicts.history import find_histories
from farm.verdicts.ranking import rank
from tests.support.prometheus import samples_in
from tests.support.results import adapter, result, store_run


def under(runtime, card="gpu0", driver="1.0", **fields):
    return adapter(card, driver, id=f"{card}/{runtime}/{driver}", runtime=runtime, **fields)


WGPU, DAWN = under("wgpu"), under("dawn")


@pytest.mark.parametrize(("first", "second"), [("wgpu", "dawn"), ("dawn", "wgpu"), ("dawn", "firefox")])
def test_a_new_driver_inherits_baselines_from_its_own_runtime_alone(store, first, second):
    accept_baselines(store, store_run(store, "old", [result(us=5, on=under(first))]))
    updated, other = (result(on=under(runtime, driver="2.0")) for runtime in (first, second))
    store_run(store, "new", [updated, other])
    assert [key[0] for key in baselines_for(store, [updated, other])] == [updated.adapter.id]
    [ratio] = samples_in(exposition(store).decode(), "farm_case_baseline_ratio", driver="2.0")
    assert (ratio.labels.get("runtime", "wgpu"), ratio.value) == (first, 2)


def test_each_runtime_is_matched_with_itself_across_a_driver_update():
    base = [result(on=WGPU), result(us=20, on=DAWN)]
    new = [result(on=under("wgpu", driver="2.0")), result(us=20, on=under("dawn", driver="2.0"))]
    assert [each.ratio for each in compare_results(base, new)] == [1, 1]
    assert {each.verdict for each in compare_results(base, [result(on=under("firefox"))])} == {"missing"}


def test_two_runtimes_of_one_run_get_verdicts_and_a_lacking_feature_is_no_breakage(store):
    results = [result(on=WGPU), result(us=13, on=DAWN), result("f", on=WGPU), result("f", on=DAWN, status="skipped")]
    slower, skipped = compare_adapters(store, store_run(store, "run", results), "runtime=wgpu", "runtime=dawn")
    assert (slower.verdict, skipped.verdict) == ("slower", "missing")
    assert list(map(str, slower.differences)) == ["runtime: wgpu → dawn"]


def test_each_runtime_has_its_own_history_whose_steps_name_its_version(store):
    nights = [(WGPU, 10, {})] * 3 + [(DAWN, 20, {"dawn": "1"})] * 3 + [(DAWN, 30, {"dawn": "2"})] * 3
    for night, (on, us, versions) in enumerate(nights):
        store_run(store, f"night{night}", [result(us=us, on=on, versions=versions)])
    steps = {each.adapter.runtime: [str(step.differences[0]) for step in each.steps] for each in find_histories(store)}
    assert steps == {"wgpu": [], "dawn": ["dawn version: 1 → 2"]}


def test_runtimes_are_ranked_on_the_cards_and_drivers_that_they_share():
    results = [result(on=WGPU), result(us=12, on=DAWN), result(us=1000, on=under("wgpu", driver="0.1"))]
    ranking = rank(results, "runtime")
    assert [(each.name, each.time_us) for each in ranking.standings] == [
        ("wgpu", pytest.approx(10)),
        ("dawn", pytest.approx(12)),
    ]
    assert "gpu0/wgpu/0.1" in ranking.warnings[0]
    assert "ranks cards and drivers too" in rank(results[1:], "runtime").warnings[0]
    assert [each.name for each in rank(results, "vendor").standings] == ["Acme under dawn", "Acme"]


def test_a_cliff_is_not_hidden_by_its_twin_under_another_runtime():
    def cliffs(*times):
        adapters = [under(runtime, card) for card in ("gpu0", "gpu1") for runtime in ("wgpu", "dawn")]
        ranking = rank([result(us=us, on=on) for us, on in zip(times, adapters, strict=False)], "adapter")
        return {each.adapter for each in ranking.cliffs}

    assert cliffs(50, 50, 10, 10) == {"gpu0/wgpu/1.0", "gpu0/dawn/1.0"}
    assert cliffs(10, 50, 10, 50) == {"gpu0/dawn/1.0", "gpu1/dawn/1.0"}


def test_the_report_and_the_csv_name_the_runtime(store):
    run = store_run(store, "run", [result(on=WGPU), result(us=12, on=DAWN)])
    report = gather(store, [run])
    assert report["labels"] == {WGPU.id: "Acme GPU", DAWN.id: "Acme GPU under dawn"}
    assert [each["name"] for each in report["rankings"]["runtime"]["standings"]] == ["wgpu", "dawn"]
    assert {row["runtime"] for row in csv.DictReader(export_csv(store, [run]).decode().splitlines())} == {
        "wgpu",
        "dawn",
    }
