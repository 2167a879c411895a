import random
from datetime import UTC, datetime, timedelta

import pytest

from farm.model.errors import InputError, UnknownRun
from farm.model.job import Candidate, Job
from farm.model.run import Run
from farm.model.schedule import Schedule, Sweep
from farm.store.baselines import accept_baselines, list_baselines
from farm.store.database import Store
from farm.store.deletion import delete_runs
from farm.store.readings import job_totals, latest_readings, measured_adapters, reading_history
from farm.store.repeats import stored_repeats
from farm.store.results import record_results
from farm.store.runs import create_run, list_runs, pending_jobs
from farm.store.schedules import insert_schedule, last_sweep, save_sweep
from tests.support.results import adapter, result, store_run

START = datetime(2025, 1, 1, tzinfo=UTC)
UNTIMED = dict.fromkeys(["median_us", "selection_us", "roof_us"]) | {"round_us": [], "roof_round_us": []}
OUTCOMES = [{"status": each} for each in ("wrong", "wrong", "crashed", "skipped")] + [{"us": 10}, {"us": 20}, UNTIMED]


def random_run(rng, number):
    when = START + timedelta(hours=number)
    adapters = [adapter(card, labels={"run": str(number)}) for card in rng.sample("abc", rng.randint(1, 2))]
    results = [
        result(case, on=on, measured_at=when + timedelta(seconds=rng.random()), **rng.choice(OUTCOMES))
        for on in adapters
        for case in rng.choices("uvwxyz", k=8)
    ]
    kind = rng.choice(["measure", "measure", "measure", "tune"])
    return {"name": f"run{number}", "results": results, "created_at": when, "kind": kind, "experiment": number % 5 == 4}


def derived(store, runs):
    return {
        "latest": sorted(latest_readings(store, 100), key=lambda each: each[:3]),
        "history": [sorted(map(repr, reading_history(store, adapter(card).id, 0))) for card in "abc"],
        "adapters": measured_adapters(store),
        "winners": sorted(store.query("SELECT document FROM winners JOIN results ON id = result")),
        "repeats": stored_repeats(store, [each for run in runs for each in run["results"]]),
        "rows": [store.query(f"SELECT count(*) FROM {table}") for table in ("jobs", "results", "run_adapters")],
    }


@pytest.mark.parametrize("seed", range(12))
def test_it_is_as_if_the_runs_had_never_been(store, tmp_path, seed):
    rng = random.Random(seed)
    runs = [random_run(rng, number) for number in range(12)]
    gone = [run["name"] for run in rng.sample(runs, seed + 1)]
    with Store(tmp_path / "without.sqlite") as without:
        for run in runs:
            store_run(store, **run)
            if run["name"] not in gone:
                store_run(without, **run)
        counted = job_totals(store)
        assert [run.run for run in delete_runs(store, gone)] == gone
        assert derived(store, runs) == derived(without, runs)
    assert job_totals(store) == counted


def test_all_references_are_resolved_first_and_all_must_pass(store):
    for name in "abc":
        store_run(store, name, [result()])
    store_run(store, "waiting", [result()], state="queued", created_at=START)
    for references, message in ((["a", "nothing"], "no run matches"), (["a", "waiting"], "farm cancel waiting")):
        with pytest.raises(InputError, match=message):
            delete_runs(store, references)
    assert [run.run for run in delete_runs(store, ["latest", "latest~1", "c"])] == ["c", "b"]
    assert [run.run for run in list_runs(store)] == ["a", "waiting"]
    with pytest.raises(UnknownRun):
        delete_runs(store, ["c"])


def test_current_baselines_go_only_when_asked_to(store):
    for name in ("old", "new"):
        accept_baselines(store, store_run(store, name, [result()]))
    with pytest.raises(InputError, match="holds 1 current baseline"):
        delete_runs(store, ["new"])
    delete_runs(store, ["new"], with_baselines=True)
    assert [each.run for each in list_baselines(store)] == ["old"]


def test_a_sweep_keeps_its_run_until_it_ends(store):
    insert_schedule(store, Schedule(name="nightly", request={}))
    run = store_run(store, "swept", [result()])
    sweep = Sweep(sweep="s", schedule="nightly", reason="cron", started_at=START, run=run)
    save_sweep(store, sweep)
    with pytest.raises(InputError, match="'nightly' still needs"):
        delete_runs(store, [run])
    save_sweep(store, sweep.model_copy(update={"finished_at": START, "state": "succeeded"}))
    delete_runs(store, [run])
    assert last_sweep(store, "nightly", finished=True).run is None


def test_a_late_result_of_a_deleted_run_lands_nowhere(store):
    late = result()
    job = Job(
        op=late.op, case=late.case, case_hash=late.case_hash, candidates=[Candidate(source_hash=late.source_hash)]
    )
    create_run(store, Run(run="old", state="cancelled", created_at=START), [(late.adapter, [job])])
    [held] = pending_jobs(store, "old")
    delete_runs(store, ["old"])
    create_run(store, Run(run="new", created_at=START), [(late.adapter, [job])])
    assert not record_results(store, held.id, [late])
