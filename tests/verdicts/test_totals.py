"""Models' totals, once they are stored."""

import pytest

from farm.reports.metrics.exposition import exposition
from farm.verdicts.compare import compare_results
from farm.verdicts.ranking import rank
from farm.verdicts.totals import totals_of
from tests.support.prometheus import samples_in
from tests.support.results import adapter, result, store_run, total

RED, GREEN, BLUE = (adapter(name, vendor=name) for name in ("red", "green", "blue"))
RESULTS = [
    total(100, RED),
    total(300, GREEN),
    total(10, BLUE, missing=1),
    *(result(on=each) for each in (RED, GREEN, BLUE)),
]


def test_totals_are_ranked_apart_and_a_partial_one_never_wins():
    ranking = rank(RESULTS, "vendor")
    assert [(each.name, each.relative_time) for each in ranking.models] == [
        ("red", 1),
        ("green", pytest.approx(3)),
        ("blue", None),
    ]
    assert (ranking.cases, [each.time_us for each in ranking.standings]) == (1, [pytest.approx(10)] * 3)


def test_a_total_is_judged_only_against_one_of_the_same_nodes():
    [slower], [unlike] = (compare_results([total(100, RED)], [new]) for new in (total(200, RED), total(50, RED, 1)))
    assert (slower.verdict, unlike.verdict, unlike.reason) == ("slower", "unclear", "not the same coverage")


def test_a_cases_loss_counts_all_its_nodes():
    assert [[each.lost_us for each in own.losses] for own in totals_of(RESULTS)] == [[20], [20], [15]]


def test_totals_have_metrics_of_their_own(store):
    store_run(store, "run", RESULTS)
    text = exposition(store).decode()
    totals = {each.labels["vendor"]: each.labels["extent"] for each in samples_in(text, "farm_model_duration_seconds")}
    assert totals == {"red": "whole", "green": "whole", "blue": "partial"}
    assert {each.labels["op"] for each in samples_in(text, "farm_case_duration_seconds")} == {"Op"}


def test_as_many_nodes_are_not_the_same_nodes():
    one, other = total(100, RED, 1, "a"), total(50, GREEN, 1, "b")
    assert [each.relative_time for each in rank([one, other], "vendor").models] == [1, None]
    assert compare_results([one], [other])[0].reason == "not the same coverage"
