"""The schedules' logic, with a clock and results that the test chooses. test_end_to_end.py has the real ones."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from farm.client.local import LocalFarm
from farm.client.messages import NewSchedule
from farm.client.schedules import add_schedule, pause_schedule, request_sweep, resume_schedule
from farm.engine.assignment import assign
from farm.engine.preparing import prepare
from farm.head.sweeps import Sweeper
from farm.model.adapter import Capabilities, Offer
from farm.model.fleet import AdapterHealth
from farm.model.request import Request
from farm.model.run import Run
from farm.reports.metrics.exposition import exposition
from farm.store import announcements
from farm.store.baselines import accept_baselines, list_baselines
from farm.store.findings import open_findings
from farm.store.fleet import save_fleet
from farm.store.guests import set_trust
from farm.store.results import record_results
from farm.store.runs import create_run, list_runs, pending_jobs, set_state
from farm.store.schedules import find_schedule, last_sweep, remove_schedule
from farm.verdicts.compare import compare_with_baselines
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.guests import stored_guest
from tests.support.prometheus import samples_in
from tests.support.results import adapter, result, store_run

START = datetime(2020, 1, 1, 12, tzinfo=UTC)


class Night:
    """Stands where the coordinator does. Each step has a new Sweeper, as if the head had just restarted."""

    def __init__(self, store, kernels):
        self.store, self.kernels, self.now = store, kernels, START
        self.is_settled, self.submissions, self.after_submit = True, [], lambda: None
        self.connect(adapter())
        write_copy(kernels, "Op", cases={"a": {}, "b": {}}, threads=(32, 64))

    def add(self, cron="0 2 * * *", on_new_driver=False, **request):
        request = Request(kernels=self.kernels, ops=["Op"], **request)
        add_schedule(
            self.store, NewSchedule(name="nightly", request=request, cron=cron, on_new_driver=on_new_driver), self.now
        )

    def connect(self, *online, offline=()):
        offers = [Offer(adapter=each, capabilities=Capabilities(), lock=each.card) for each in (*online, *offline)]
        self.online = offers[: len(online)]
        states = [(offer, "up" if offer in self.online else "offline") for offer in offers]
        save_fleet(self.store, [AdapterHealth(offer=o, state=s, last_seen=datetime.now(UTC)) for o, s in states])

    @property
    def fleet(self):
        return self

    def health(self):
        return [AdapterHealth.online(offer) for offer in self.online]

    def settled(self):
        return self.is_settled

    def submit(self, submission):
        run = Run.of(submission)
        create_run(self.store, run, assign(self.store, submission, self.online))
        self.submissions.append(submission)
        self.after_submit()
        return run

    def step(self, **later):
        self.now += timedelta(**later)
        for _ in range(3):
            Sweeper(LocalFarm(self.store, self), announce=True, read_files=prepare).step(self.schedule, self.now)

    def finish(self, state="done", jobs=None, speed=1, fields=None, **cases):
        """End the newest run. Each case takes 10 µs unless it is given another time, or a status.

        The kernels never change. `speed` is the whole adapter's, roofs included.
        """
        [run] = list_runs(self.store, 1)
        for stored in pending_jobs(self.store, run.run)[:jobs]:
            [on] = [offer.adapter for offer in self.online if offer.adapter.id == stored.adapter]
            job, given = stored.job, cases.get(stored.job.case, 10)
            outcome = (
                {"status": given}
                if isinstance(given, str)
                else {"us": given / speed, "roof": 5 / speed, **(fields or {})}
            )
            identity = {"tunables": job.candidates[0].tunables, "case_hash": job.case_hash}
            record_results(self.store, stored.id, [result(job.case, on=on, **identity, **outcome)])
        set_state(self.store, run.run, state)
        self.step()

    def sweep(self, again=None, **cases):
        """A whole night. `again` is what a second measurement finds, if it differs from the first."""
        self.step(days=1)
        self.finish(**cases)
        if last_sweep(self.store, "nightly", finished=False):
            self.finish(**(cases if again is None else again))

    def news(self):
        calls = []
        while waiting := announcements.next_announcement(self.store, self.now):
            calls.append([(each["kind"], each["case"]) for each in json.loads(waiting.body)["findings"]])
            announcements.record_delivery(self.store, waiting.sweep)
        return calls

    def metric(self, name):
        return [sample.value for sample in samples_in(exposition(self.store).decode(), name)]

    @property
    def schedule(self):
        return find_schedule(self.store, "nightly")

    @property
    def error(self):
        return last_sweep(self.store, "nightly", finished=True).error


@pytest.fixture
def night(store, tmp_path):
    return Night(store, tmp_path / "kernels")


def test_it_fires_on_time_never_overlaps_and_catches_up_once(night):
    night.add()
    night.step(hours=13, minutes=59)
    assert not night.submissions
    night.step(minutes=1)
    request_sweep(night.store, "nightly")
    night.step(days=5)
    assert len(night.submissions) == 1 and not list_runs(night.store)[0].experiment
    night.finish()
    night.finish()
    night.step(hours=23)
    assert len(night.submissions) == 2
    assert night.schedule.next_at == night.schedule.due_at == datetime(2020, 1, 8, 2, tzinfo=UTC)
    assert night.metric("farm_schedule_sweeps_total") == [2, 0]


def test_it_waits_for_the_machines_to_come_back(night):
    night.add()
    night.is_settled = False
    night.step(days=1)
    night.is_settled = True
    night.connect()
    night.step(days=1)
    assert not night.submissions
    assert night.metric("farm_schedule_due_timestamp_seconds") == [(START + timedelta(hours=14)).timestamp()]
    night.connect(adapter())
    night.step()
    assert len(night.submissions) == 1


def test_a_head_that_dies_as_it_submits_does_not_submit_twice(night):
    night.add()
    night.after_submit = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        night.step(days=1)
    night.finish()
    assert (len(night.submissions), night.error) == (1, None)


def test_a_pause_is_not_made_up_for(night):
    night.add()
    pause_schedule(night.store, "nightly")
    night.step(days=3)
    assert night.metric("farm_schedule_due_timestamp_seconds") == []
    resume_schedule(night.store, "nightly")
    night.step()
    assert not night.submissions and night.schedule.due_at > datetime.now(UTC)


def test_a_regression_is_measured_again_announced_once_and_closed_when_it_is_over(night):
    night.add()
    night.sweep()
    night.step(days=1)
    write_copy(night.kernels, "Op", steps=2, cases={"a": {}, "b": {}})
    night.finish(a=20)
    first, second = night.submissions[1:]
    assert second.jobs == first.jobs[:2]
    assert night.news() == night.metric("farm_case_regression_ratio") == []
    night.finish(a=30)
    assert (night.news(), night.metric("farm_case_regression_ratio")) == ([[("slower", "a")]], [pytest.approx(3)])
    night.sweep(a=30)
    assert (night.news(), len(night.submissions), len(open_findings(night.store))) == ([], 4, 1)
    night.sweep()
    assert night.news() == night.metric("farm_case_regression_ratio") == []
    night.sweep(a=20)
    assert night.news() == [[("slower", "a")]]


@pytest.mark.parametrize("blip", [20, "crashed"])
def test_what_does_not_happen_again_is_not_announced(night, blip):
    night.add()
    night.sweep()
    night.sweep(a=blip, again={})
    assert (len(night.submissions), night.news(), open_findings(night.store)) == (3, [], [])


def test_wrong_outputs_and_repeated_failures_are_announced_once(night):
    night.add()
    night.sweep()
    night.sweep(b="wrong", a="timeout")
    assert night.news() == [[("wrong", "b"), ("failed", "a")]]
    night.sweep(b="skipped", a="timeout")
    night.sweep(b="wrong")
    assert (night.news(), [each.case for each in open_findings(night.store)]) == ([], ["b"])


def test_accepting_a_baseline_closes_a_regression(night):
    night.add()
    night.sweep()
    night.sweep(a=20)
    assert night.news()
    accept_baselines(night.store, list_runs(night.store)[0].run)
    assert night.metric("farm_case_regression_ratio") == []
    night.sweep(a=20)
    assert night.news() == []


WALL_CLOCK = {"timer": "wall", "cache": "hot"}


def baseline_times(night):
    return {each.result.case: (each.result.median_us, each.result.timer) for each in list_baselines(night.store)}


@pytest.mark.parametrize("found_first", [True, False])
def test_a_night_on_the_wall_clock_forgets_no_regression(night, found_first):
    night.add()
    night.sweep()
    if found_first:
        night.sweep(a=20)
    night.sweep(a=20, fields=WALL_CLOCK)
    assert len(open_findings(night.store)) == found_first
    assert baseline_times(night) == dict.fromkeys("ab", (10, "timestamps"))
    night.sweep(a=20)
    assert night.news() == [[("slower", "a")]]


def test_a_baseline_from_the_wall_clock_gives_way_to_timestamps_unless_a_finding_rests_on_it(night):
    night.add()
    night.sweep(fields=WALL_CLOCK)
    night.sweep(a=20, fields=WALL_CLOCK)
    night.sweep(a=20)
    assert baseline_times(night) == {"a": (10, "wall"), "b": (10, "timestamps")}
    assert [each.case for each in open_findings(night.store)] == ["a"]


@pytest.mark.parametrize("software", [False, True])
@pytest.mark.parametrize("quiet_nights", [1, 6])
def test_slow_nights_do_not_pass_for_noise(night, software, quiet_nights):
    night.connect(adapter(software=software))
    night.add()
    for time in [10] * quiet_nights + [20] * 8 + [10, 20, 20, 10, 20]:
        night.sweep(a=time)
        verdicts = {each.case: each.verdict for each in compare_with_baselines(night.store, "latest")}
        assert (verdicts["a"] == "slower") == (time == 20) == bool(open_findings(night.store))
    assert night.news() == [[("slower", "a")]] * 3


def test_an_adapter_at_half_speed_is_confirmed_and_announced_once(night):
    night.add()
    night.sweep()
    night.sweep(speed=0.5, again={})
    assert (len(night.submissions), night.news()) == (3, [])
    night.sweep(speed=0.5)
    assert night.submissions[-1].jobs == night.submissions[-2].jobs
    assert night.news() == [[("slower", "")]]
    assert night.metric("farm_adapter_regression_ratio") == [pytest.approx(2)]
    for time in (10, 12, 10):
        night.sweep(speed=0.5, a=time)
    assert (night.news(), night.metric("farm_adapter_regression_ratio")) == ([], [pytest.approx(2)])
    night.sweep(speed=0.5, b=100)
    assert night.news() == [[("slower", "b")]]
    night.sweep()
    assert open_findings(night.store) == night.metric("farm_adapter_regression_ratio") == []


def test_accepting_a_run_closes_its_adapters_regression(night):
    night.add()
    night.sweep()
    night.sweep(speed=0.5)
    farm("baseline", "accept", "latest", "--case", "a")
    assert len(open_findings(night.store)) == 1
    farm("baseline", "accept", "latest")
    assert open_findings(night.store) == []


def test_a_case_that_is_now_refused_is_announced(night):
    night.add()
    night.sweep()
    night.sweep(a="skipped")
    assert night.news() == [[("failed", "a")]]


def test_findings_go_with_their_case_or_adapter_but_outlast_an_outage(night):
    night.connect(adapter(), adapter("gpu1"))
    night.add()
    night.sweep(a="wrong", b="wrong")
    write_copy(night.kernels, "Op", cases={"a": {}})
    night.connect(adapter(), offline=[adapter("gpu1")])
    night.sweep()
    assert [(each.adapter.card, each.case) for each in open_findings(night.store)] == [("gpu1", "a")]
    night.connect(adapter())
    night.sweep()
    assert open_findings(night.store) == []


def test_a_changed_case_starts_a_new_baseline(night):
    night.add()
    night.sweep()
    write_copy(night.kernels, "Op", cases={"a": {"needs_f16": True}})
    night.sweep(a=20)
    assert night.news() == []
    night.sweep(a=40)
    assert night.metric("farm_case_regression_ratio") == [pytest.approx(2)]


def test_a_new_driver_gets_a_sweep_of_its_own_against_the_old_ones_baseline(night):
    other = adapter("gpu1")
    night.connect(adapter(), other)
    night.add(on_new_driver=True)
    night.sweep()
    due = night.schedule.due_at
    night.connect(adapter(driver="2.0 [beta]"), other)
    night.step()
    assert {job.adapter for job in pending_jobs(night.store, list_runs(night.store)[0].run)} == {"gpu0/Acme/2.0 [beta]"}
    night.finish(a=20)
    night.finish(a=20)
    assert (night.news(), len(night.submissions), night.schedule.due_at) == ([[("slower", "a")]], 3, due)
    night.connect(adapter(), other)
    night.step()
    assert (len(night.submissions), night.metric("farm_case_regression_ratio")) == (4, [])


def test_an_offline_machine_does_not_fail_the_sweep_but_a_misspelt_one_does(night):
    night.connect(adapter(), offline=[adapter("gpu1")])
    night.add(adapters=["gpu0", "gpu1"])
    night.sweep()
    assert night.error is None
    remove_schedule(night.store, "nightly")
    night.add(adapters=["gpu0", "gpu7"])
    night.step(days=1)
    assert "no adapter matches 'gpu7'" in night.error


def test_sweeps_that_fall_short_are_no_success_and_start_no_baseline_from_half_a_case(night):
    night.add()
    due = night.schedule.due_at
    night.sweep(a="skipped", b="skipped")
    assert "skipped or failed" in night.error
    night.step(days=1)
    night.finish("incomplete", jobs=3)
    assert "incomplete" in night.error
    assert [baseline.result.case for baseline in list_baselines(night.store)] == ["a"]
    shutil.rmtree(night.kernels)
    night.step(days=1)
    assert (night.schedule.due_at, night.schedule.last_success_at) == (due, None)
    assert f"The last sweep of nightly failed: {night.kernels}" in farm("schedule", "list").stdout


def test_the_commands(night, tmp_path):
    what = ["--kernels", "kernels", "--op", "Op"]
    added = farm("schedule", "add", "n", "--cron", "0 2 * * *", "--tz", "Asia/Tokyo", *what, cwd=tmp_path)
    assert "02:00 JST" in added.stdout and "no head" in added.stderr
    [listed] = farm_json("schedule", "list")
    assert (listed["state"], listed["request"]["kernels"]) == ("waiting", str(night.kernels))
    assert listed["next_at"].endswith("T17:00:00Z")
    for verb, paused, asked in (("pause", True, False), ("run-now", True, True), ("resume", False, True)):
        farm("schedule", verb, "n")
        assert (find_schedule(night.store, "n").paused, find_schedule(night.store, "n").run_now) == (paused, asked)
    for arguments, message in (
        (["n", "--on-new-driver", *what], "already"),
        (["m"], "needs --cron"),
        (["a b", "--on-new-driver"], "name"),
        (["m", "--on-new-driver", "--kernels", "nowhere"], "nowhere"),
    ):
        assert message in farm("schedule", "add", *arguments, cwd=tmp_path, expect=2).stderr
    farm("schedule", "remove", "n")
    assert "no schedule" in farm("schedule", "pause", "n", expect=2).stderr


def test_a_guest_is_swept_and_has_baselines_findings_and_metrics_only_while_it_is_trusted(night):
    def hosts(name):
        return {sample.labels["host"] for sample in samples_in(exposition(night.store).decode(), name)}

    guest = stored_guest(night.store).adapter
    night.connect(adapter(), guest)
    store_run(night.store, "visit", [result("good", on=guest), result("bad", on=guest, status="wrong")])
    assert f"farm guests trust {guest.host}" in farm("baseline", "accept", "visit", expect=2).stderr
    night.add()
    night.sweep()
    assert {each.result.adapter.host for each in list_baselines(night.store)} == {"host"}
    assert guest.host not in exposition(night.store).decode()

    set_trust(night.store, guest.host, True)
    night.sweep(b="wrong")
    assert {each.result.adapter.host for each in list_baselines(night.store)} == {"host", guest.host}
    assert {each.adapter.host for each in open_findings(night.store)} == {"host", guest.host}
    assert guest.host in hosts("farm_case_wrong_since_timestamp_seconds") - hosts("farm_adapter_up")

    night.step(days=1)
    set_trust(night.store, guest.host, False)
    night.finish(b="wrong")
    assert {each.result.adapter.host for each in list_baselines(night.store)} == {"host"}
    assert {each.adapter.host for each in open_findings(night.store)} == {"host"}
    assert guest.host not in exposition(night.store).decode()


def test_a_guest_that_goes_away_fails_no_sweep(night):
    guest = stored_guest(night.store).adapter
    set_trust(night.store, guest.host, True)
    night.connect(adapter(), guest)
    night.add(runtimes=["wgpu", "chromium"])
    night.step(days=1)
    night.finish("incomplete", jobs=4)
    assert night.error is None and len(list_baselines(night.store)) == 2
    night.sweep()

    night.step(days=1)
    [run] = list_runs(night.store, 1)
    for stored in pending_jobs(night.store, run.run):
        on, us = (guest, 30) if stored.adapter == guest.id else (adapter(), 10)
        identity = {"tunables": stored.job.candidates[0].tunables, "case_hash": stored.job.case_hash}
        record_results(night.store, stored.id, [result(stored.job.case, us, on=on, **identity)])
    night.connect(adapter(), offline=[guest])
    night.finish()
    assert night.error is None and not open_findings(night.store)
    night.sweep()
    assert night.error is None and night.metric("farm_schedule_sweeps_total") == [4, 0]
