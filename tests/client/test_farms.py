"""One suite for both Farms: the one on a store, and the one on a real head's HTTP API."""

import io
import os
import secrets
from datetime import UTC, datetime, timedelta
from unittest import mock

import numpy as np
import pytest

from farm.client.local import LocalFarm
from farm.client.messages import Acceptance, CompareQuery, HistoryQuery, NewSchedule
from farm.client.remote import connect
from farm.client.running import Listener, carry_out, follow, start
from farm.engine.preparing import prepare, prepare_ab, prepare_tune
from farm.model.errors import FarmError, InputError, UnknownRun
from farm.model.filters import RunFilter
from farm.model.job import Settings
from farm.model.parsing import parse_json
from farm.model.request import Request
from farm.store.blobs import add_blobs
from farm.store.database import Store
from farm.store.runs import find_run
from farm.store.transfer import Archive, pack_runs
from tests.support.copy_kernels import write_copy
from tests.support.farms import running_head, wait_for
from tests.support.results import adapter, at_commit, result, store_run

QUICK = Settings(budget_s=0.01)


@pytest.fixture(scope="module", params=["local", "remote"])
def farm(request, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    if request.param == "local":
        with mock.patch.dict(os.environ), Store(home / "farm.sqlite") as store, LocalFarm(store) as local:
            yield local
    else:
        with running_head(home) as head, connect(head.address, head.token_file) as remote:
            yield remote


@pytest.fixture
def made_up(farm, store):
    """Imports a run with these results, and gives its id."""

    def add(*results, **fields):
        add_blobs(store, [b"kernel", *(each.case.encode() for each in results)])
        run = store_run(store, secrets.token_hex(6), results, **fields)
        [imported] = farm.import_runs(pack_runs(store, [run]))
        assert (imported.run, imported.outcome) == (run, "added")
        return run

    return add


@pytest.fixture
def card():
    """An adapter that no other test has results on."""
    name = secrets.token_hex(4)
    return adapter(name, host=name)


def test_a_run_is_measured_found_by_its_labels_and_deleted(farm, tmp_path):
    write_copy(tmp_path / "k", "Copy", threads=(32, 64))
    tags = {"branch": "fix/a b&c=d", "größe": "1"}
    prepared = prepare(Request(kernels=tmp_path / "k", settings=QUICK, title="a <b> try", tags=tags))
    run = carry_out(farm, prepared, save_tensors=tmp_path / "tensors")

    assert (run.state, run.title, run.tags) == ("done", "a <b> try", tags)
    assert [(each.status, each.samples) for each in farm.results(run.run[:8])] == [("ok", None)] * 2
    assert all(each.samples.rounds for each in farm.results(run.run, samples=True))
    assert [np.array_equal(*np.load(file).values()) for file in (tmp_path / "tensors").rglob("*.npz")] == [True] * 2
    assert farm.blobs(prepared.blobs) == prepared.blobs
    for wanted in (RunFilter(tag=["branch=fix/a b&c=d", "größe"]), RunFilter(title="<B>", limit=10**30)):
        assert [(each.run, each.statuses) for each in farm.runs(wanted)] == [(run.run, {"ok": 2})]
    assert farm.runs(RunFilter(tag=["branch=fix"])) == []

    assert [each.run for each in farm.delete([run.run])] == [run.run]
    with pytest.raises(UnknownRun):
        farm.results(run.run)


def test_a_run_is_cancelled_and_resumed(farm, tmp_path):
    write_copy(tmp_path, "Held")
    (tmp_path / "Held.hold").touch()
    run = start(farm, prepare(Request(kernels=tmp_path, settings=QUICK))).run
    wait_for(lambda: farm.progress(run).run.state == "running")
    with pytest.raises(InputError, match="is running"):
        farm.delete([run])
    assert farm.cancel(run).state == "cancelled"
    (tmp_path / "Held.hold").unlink()
    assert follow(farm, farm.resume(run).run, Listener()).state == "done"
    assert (farm.progress(run).done, len(farm.results(run))) == (1, 1)


def test_ab_and_tune(farm, tmp_path):
    write_copy(tmp_path / "a", "Copy", threads=(32, 64))
    write_copy(tmp_path / "b", "Copy", threads=(32, 64), wrong=True)
    run = carry_out(farm, prepare_ab(Request(settings=QUICK), tmp_path / "a", tmp_path / "b"))
    judgement = farm.compare(CompareQuery(run=run.run))
    assert ([each.verdict for each in judgement.comparisons], judgement.b_statuses) == (["broken"], ["wrong"])

    search = prepare_tune(Request(kernels=tmp_path / "a", settings=QUICK))
    assert farm.winners(search.submission.jobs) == []
    carry_out(farm, search)
    [[winner]] = farm.winners(search.submission.jobs)
    assert len(winner.trials) == 2
    assert winner.adapter.id in {health.offer.adapter.id for health in farm.adapters()}


def test_verdicts_use_the_farms_baselines_and_history(farm, made_up, card):
    # Old enough to be backfilled.
    yesterday = (datetime.now(UTC) - timedelta(hours=hours) for hours in range(24, 0, -1))
    runs = [made_up(result(on=card, us=us, measured_at=next(yesterday))) for us in (10, 10, 10, 10, 20, 20, 20)]
    with pytest.raises(InputError, match="baseline"):
        farm.compare(CompareQuery(run=runs[-1]))
    assert farm.accept_baselines(Acceptance(run=runs[0], note="first")).baselines == 1
    assert (runs[0], "first") in [(each.run, each.note) for each in farm.baselines()]

    for query in (CompareQuery(run=runs[-1]), CompareQuery(base="latest~4", run="latest")):
        [comparison] = farm.compare(query).comparisons
        assert (comparison.verdict, comparison.ratio) == ("slower", pytest.approx(2))
    [history] = farm.history(HistoryQuery(adapters=[card.host]))
    assert [(step.run, step.verdict) for step in history.steps] == [(runs[4], "slower")]
    assert f'host="{card.host}"'.encode() in farm.metrics()
    farm.write_metric_history(output := io.BytesIO())
    assert output.getvalue().count(f'host="{card.host}"'.encode()) >= 7 and output.getvalue().endswith(b"# EOF\n")

    with pytest.raises(InputError, match="baseline"):
        farm.delete(runs)
    assert len(farm.delete(runs, with_baselines=True)) == 7
    assert card.host.encode() not in farm.metrics()


def test_the_history_by_commit_is_apart_from_the_other(farm, made_up, card):
    for depth in (4, 3, 2, 1):
        made_up(result(on=card, us=30 if depth > 2 else 10), **at_commit(depth))
    [history] = farm.history(HistoryQuery(adapters=[card.host], by_commit=True))
    assert [(point.commit, point.median_us) for point in history.points[1:3]] == [("commit2", 10), ("commit3", 30)]
    assert [step.commit for step in history.steps] == ["commit3"]
    assert card.host.encode() not in farm.metrics()
    with pytest.raises(InputError, match="no stored result"):
        farm.history(HistoryQuery(adapters=[card.host]))


def test_two_adapters_of_one_run_are_ranked_and_judged(farm, made_up, card):
    patched = card.model_copy(update={"id": f"{card.id}-patched", "driver": "patched"})
    run = made_up(result(on=card, us=10), result(on=patched, us=30))
    assert [(each.name.endswith("patched"), each.relative_time) for each in farm.rank([run], "driver").standings] == [
        (False, 1),
        (True, pytest.approx(3)),
    ]
    judgement = farm.compare(CompareQuery(run=run, base_adapter=f"id={card.id}", new_adapter="driver=patched"))
    assert [each.verdict for each in judgement.comparisons] == ["slower"]
    with pytest.raises(InputError, match="both --base and --new"):
        farm.compare(CompareQuery(run=run, new_adapter="driver=patched"))


def test_files(farm, made_up, card, tmp_path):
    run = made_up(result("a</script>", on=card))
    assert [each.outcome for each in farm.import_runs(parse_json(Archive, farm.export_runs([run])))] == ["unchanged"]
    assert card.id.encode() in farm.export_csv([run])
    assert card.id in farm.report([run]) and "a</script>" not in farm.report([run])
    farm.backup(tmp_path / "copy.sqlite")
    with Store(tmp_path / "copy.sqlite") as copy:
        assert find_run(copy, run).run == run


def test_a_backup_never_replaces_a_store_or_its_log(farm, store):
    own = getattr(farm, "store", store).path
    for path in (own, own.with_name(f"{own.name}-wal")):
        with pytest.raises(InputError, match="own store"):
            farm.backup(path)


def test_schedules(farm):
    new = NewSchedule(name="leap.day", cron="0 2 29 2 *", request=Request(suite="smoke", tags={"a": "b"}))
    assert (farm.add_schedule(new).state, farm.schedule("leap.day").request) == ("waiting", new.request)
    with pytest.raises(InputError, match="already"):
        farm.add_schedule(new)
    farm.pause_schedule("leap.day")
    assert [(each.name, each.state) for each in farm.schedules()] == [("leap.day", "paused")]
    farm.resume_schedule("leap.day")
    assert farm.schedule("leap.day").next_at.month == 2
    farm.remove_schedule("leap.day")
    assert farm.schedules() == []


@pytest.mark.parametrize("name", ["nonesuch", "", ".", "..", "a/b", "a?b#c", "%2F", "latest~999999", "latest~-1"])
def test_what_is_not_there_is_bad_input(farm, name):
    for ask in (farm.progress, farm.results, farm.cancel, farm.resume, lambda run: farm.report([run])):
        with pytest.raises(UnknownRun):
            ask(name)
    for ask in (farm.schedule, farm.pause_schedule, farm.run_schedule_now, farm.remove_schedule):
        with pytest.raises(InputError, match="no schedule"):
            ask(name)


def test_a_submission_must_fit_the_farm(farm, tmp_path):
    write_copy(tmp_path, "NeverSent", cases={secrets.token_hex(4): {}})
    prepared = prepare(Request(kernels=tmp_path, adapters=["nonesuch"]))
    with pytest.raises(InputError, match="not uploaded"):
        farm.add_schedule(NewSchedule(name="s", cron="0 2 * * *", request=Request(), submission=prepared.submission))
    with pytest.raises(InputError, match="does not match its hash"):
        farm.upload({"0" * 32: b"{}"})
    with pytest.raises(FarmError, match="no adapter matches"):
        start(farm, prepared)
