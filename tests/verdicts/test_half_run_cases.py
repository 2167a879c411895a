"""A run that stops between a case's configurations has only the slow ones, which must not stand for the case."""

from datetime import UTC, datetime

import pytest

from farm.model.job import Candidate, Job
from farm.model.run import Run
from farm.reports.html.content import gather
from farm.store.baselines import accept_baselines
from farm.store.results import record_results
from farm.store.runs import create_run, pending_jobs
from farm.verdicts.compare import compare_runs, compare_with_baselines
from farm.verdicts.history import find_histories
from farm.verdicts.ranking import rank_runs
from tests.support.command import farm
from tests.support.results import adapter, result, store_run


def configurations(case, first_status="ok"):
    return [result(case, 30, status=first_status, tunables={"N": 1}), result(case, 10, tunables={"N": 2})]


@pytest.fixture(autouse=True)
def _runs(store):
    store_run(store, "whole", [*configurations("finished"), *configurations("half"), *configurations("wrong")])
    results = [*configurations("finished"), *configurations("half"), *configurations("wrong", "wrong")]
    jobs = [
        Job(op="Op", case=r.case, case_hash=r.case_hash, candidates=[Candidate(source_hash=r.source_hash)])
        for r in results
    ]
    create_run(store, Run(run="cut", state="cancelled", created_at=datetime.now(UTC)), [(adapter(), jobs)])
    for stored, each in zip(pending_jobs(store, "cut"), results, strict=True):
        if each.case == "finished" or each.tunables == {"N": 1}:
            record_results(store, stored.id, [each])


def verdicts(comparisons):
    return {each.case: each.verdict for each in comparisons}


def test_it_is_neither_slower_nor_faster_but_a_wrong_output_counts(store):
    assert verdicts(compare_runs(store, "whole", "cut")) == {"finished": "same", "half": "missing", "wrong": "broken"}
    assert verdicts(compare_runs(store, "cut", "whole"))["half"] == "missing"
    accept_baselines(store, "whole")
    assert verdicts(compare_with_baselines(store, "cut")) == {"finished": "same", "wrong": "broken"}
    assert "run cut is cancelled" in farm("compare", "whole", "cut", expect=1).stderr


def test_it_is_no_baseline(store):
    assert [each.case for each in accept_baselines(store, "cut")] == ["finished"]


def test_it_is_not_ranked_or_reported(store):
    assert rank_runs(store, ["whole", "cut"], "adapter").standings[0].time_us == pytest.approx(10)
    assert {row["case"] for row in gather(store, ["cut"])["results"]} == {"finished", "wrong"}


def test_it_is_no_point_in_a_history(store):
    times = {each.case: [point.median_us for point in each.points] for each in find_histories(store)}
    assert times == {"finished": [10, 10], "half": [10], "wrong": [10, None]}
