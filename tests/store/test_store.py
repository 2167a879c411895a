import sqlite3

import pytest
from pydantic import ValidationError

from farm.model.errors import InputError
from farm.model.job import Submission
from farm.model.result import Result, headlines
from farm.model.run import Run
from farm.store.database import FORMAT_VERSION, Store, StoreError
from farm.store.results import load_results, record_results
from farm.store.runs import create_run, find_run, job_counts, pending_jobs
from tests.support.bench import built_in, make_case, make_job, measurer


@pytest.fixture(scope="module")
def measured():
    case = make_case("CumSum", {"x": ("float32", [9])}, name="'; DROP TABLE runs; --", axis=0)
    job = make_job(built_in()["CumSum"], case)
    return job, measurer().run(job)[0]


def add_run(store, name, job, result):
    create_run(store, Run.of(Submission(jobs=[job])).model_copy(update={"run": name}), [(result.adapter, [job])])
    return pending_jobs(store, name)[0].id


def test_a_result_is_committed_whole_and_once(measured):
    job, result = measured
    with Store() as store, Store() as reader:
        job_id = add_run(store, "abc", job, result)
        assert [record_results(store, job_id, [result]) for _ in range(2)] == [True, False]
        assert load_results(reader, "abc", samples=True) == [result]
        assert job_counts(reader, "abc") == (1, 1)


def test_a_failed_transaction_leaves_the_job_to_do(measured):
    job, result = measured
    with Store() as store:
        job_id = add_run(store, "abc", job, result)
        with pytest.raises(AttributeError):
            record_results(store, job_id, [result, None])
        assert (load_results(store, "abc"), job_counts(store, "abc")) == ([], (0, 1))


def test_runs_are_found_by_id_prefix_or_latest(measured):
    with Store() as store:
        for name in ("ab", "abc", "ad", "x"):
            add_run(store, name, *measured)
        assert [find_run(store, each).run for each in ("ab", "abc", "latest")] == ["ab", "abc", "x"]
        for reference, message in (("a", "several"), ("%", "no run"), ("", "no run")):
            with pytest.raises(InputError, match=message):
                find_run(store, reference)


def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path):
    newer, foreign = tmp_path / "newer.sqlite", tmp_path / "foreign.sqlite"
    sqlite3.connect(newer).execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}").connection.close()
    foreign.write_text("not a database" * 100)
    for path, message in ((newer, "Upgrade"), (foreign, "not a database")):
        before = path.read_bytes()
        with pytest.raises(StoreError, match=message):
            Store(path)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    "change",
    [
        {"status": "wrong", "reason": "why"},
        {"median_us": 0.001},
        {"median_us": None},
        {"round_us": [1e9] * 9, "median_us": 1e9},
        {"gbps": float("inf")},
        {"timer": None},
        {"surprise": 1},
    ],
)
def test_a_speed_without_evidence_is_not_a_result(measured, change):
    with pytest.raises(ValidationError):
        Result.model_validate({**measured[1].model_dump(), **change})


def test_the_headline_is_chosen_on_other_samples_than_it_reports(measured):
    lucky = measured[1].model_copy(update={"median_us": 8.0, "selection_us": 8.6})
    chosen = measured[1].model_copy(update={"median_us": 8.5, "selection_us": 8.4})
    wrong = Result.of(measured[0], lucky.adapter, status="wrong", reason="why")
    assert headlines([lucky, chosen]) == [chosen]
    assert headlines([lucky, wrong, chosen]) == [wrong]
