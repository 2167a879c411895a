"""A real head, two workers with three drivers, a real Prometheus and a webhook, through three sweeps."""

import re
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest

from farm.client.messages import NewSchedule
from farm.client.schedules import add_schedule
from farm.model.job import Settings
from farm.model.request import Request
from farm.store.database import Store
from farm.store.findings import open_findings
from farm.store.results import load_results
from farm.store.runs import job_counts, list_runs
from farm.store.schedules import last_sweep, sweep_counts
from tests.support import drivers
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.effort import thorough
from tests.support.farms import Head, Member, running, wait_for
from tests.support.grafana import running_grafana
from tests.support.prometheus import running_prometheus
from tests.support.receiver import running_receiver

# SwiftShader skips the second case, so that not every case is shared.
STEADY_CASES = {"small": {}, "picky (f16)": {"needs_f16": True}}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    kernels = folder / "kernels"
    write_copy(kernels, "Fragile")
    write_copy(kernels, "Slowed")
    write_copy(kernels, "Steady", cases=STEADY_CASES, threads=(32, 64))
    with ExitStack() as stack:
        url, calls = stack.enter_context(running_receiver())
        head = stack.enter_context(running(Head(folder / "head", "--no-adapters", env={"FARM_WEBHOOK": url})))
        members = (
            Member(head, "alpha", drivers.mesa22(), "--icd", drivers.mesa26()),
            Member(head, "beta", drivers.swiftshader()),
        )
        for member in members:
            stack.enter_context(running(member, wait=False))
        prometheus = stack.enter_context(running_prometheus(folder / "prometheus", head.address))
        for member in members:
            member.wait_until_ready()
        store = stack.enter_context(Store(head.home / "farm.sqlite"))
        env = {"FARM_HOME": str(head.home)}

        def sweep_ends(count):
            wait_for(lambda: sum(sweep_counts(store, "nightly").values()) == count, 400, lambda: head.log)
            sweep = last_sweep(store, "nightly", finished=True)
            assert sweep.state == "succeeded", sweep.error
            wait_for(lambda: prometheus.query(f'farm_schedule_sweeps_total{{outcome="succeeded"}} == {count}'))
            return sweep

        # Added long enough ago that its time has come.
        ops = ["Fragile", "Slowed", "Steady"]
        request = Request(kernels=kernels, ops=ops, adapters=["Vulkan"], settings=Settings(budget_s=0.02))
        add_schedule(
            store,
            NewSchedule(name="nightly", request=request, cron="0 2 29 2 *"),
            now=datetime.now(UTC) - timedelta(days=3000),
        )
        sweeps = [sweep_ends(1)]
        calm = prometheus.alerts("FarmRegression") + prometheus.alerts("FarmWrongOutput") + calls

        write_copy(kernels, "Slowed", steps=20_000)
        write_copy(kernels, "Fragile", wrong=True)
        (kernels / "Steady.hold").touch()
        farm("schedule", "run-now", "nightly", env=env)
        run = wait_for(lambda: (sweep := last_sweep(store, "nightly", finished=False)) and sweep.run)
        wait_for(lambda: job_counts(store, run)[0])
        head.kill()
        done_at_kill = job_counts(store, run)
        (kernels / "Steady.hold").unlink()
        head.start()
        sweeps.append(sweep_ends(2))
        wait_for(lambda: prometheus.query('farm_announcements{state="delivered"} > 0'))

        farm("schedule", "run-now", "nightly", env=env)
        sweeps.append(sweep_ends(3))
        wait_for(lambda: prometheus.query('farm_announcements{state="waiting"} == 0'))
        yield SimpleNamespace(**locals())


@thorough
def test_a_slowed_kernel_raises_the_alert_and_one_webhook_call_though_the_head_was_killed(story):
    first, second, _ = story.sweeps
    assert (first.reason, story.calm) == ("cron", [])
    assert 0 < story.done_at_kill[0] < story.done_at_kill[1]
    assert [len(load_results(story.store, sweep.run)) for sweep in story.sweeps] == [18] * 3
    assert {run.run for run in list_runs(story.store)} == {
        run for sweep in story.sweeps for run in (sweep.run, sweep.confirmation) if run
    }
    [call] = story.calls
    assert (call["run"], call["confirmation"]) == (second.run, second.confirmation)
    hosts = ["alpha", "alpha", "beta"]
    for kind, op, alert in (("slower", "Slowed", "FarmRegression"), ("wrong", "Fragile", "FarmWrongOutput")):
        expected = [(op, host) for host in hosts]
        assert sorted((f["op"], f["adapter"]["host"]) for f in call["findings"] if f["kind"] == kind) == expected
        alerts = story.prometheus.alerts(alert)
        assert sorted((each["labels"]["op"], each["labels"]["host"]) for each in alerts) == expected
        assert {each["state"] for each in alerts} == {"firing"}
    assert story.prometheus.query('farm_case_duration_seconds{op="Fragile"}') == []
    assert story.url not in story.head.log


def test_what_the_head_serves_is_clean(story):
    served = httpx.get(f"http://{story.head.address}/metrics", trust_env=False).text
    checked = subprocess.run(["promtool", "check", "metrics"], input=served, text=True, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert farm("metrics", env=story.env).stdout == served


@pytest.fixture(scope="module")
def grafana(story):
    with running_grafana(story.prometheus) as started:
        yield started


def test_the_dashboards_show_what_the_sweeps_found(story, grafana):
    fleet, regressions = grafana.open("fleet"), grafana.open("regressions")
    assert (fleet.stat("Adapters offline"), fleet.stat("Wrong outputs")) == ("0 [green]", "3 [red]")
    assert [(row["schedule"], row["Succeeded"]) for row in fleet.records("Recent sweeps")] == [("nightly", "3")]
    # On a busy machine a sweep may not confirm every slowdown, so the store says which to expect.
    findings = [each for each in open_findings(story.store) if not each.is_of_adapter]
    for title, kind in (("Wrong results", "wrong"), ("Confirmed regressions, worst first", "slower")):
        shown = sorted((row["op"], row["host"]) for row in regressions.records(title))
        assert shown == sorted((each.op, each.adapter.host) for each in findings if each.kind == kind)


def latest_runs(story):
    return [run for run in (story.sweeps[-1].run, story.sweeps[-1].confirmation) if run]


@pytest.mark.parametrize("by", ["vendor", "driver", "backend"])
def test_the_ranking_is_that_of_farm_compare(story, grafana, by):
    ranking = farm_json("compare", *latest_runs(story), "--by", by, env=story.env)
    page, standings = grafana.open("vendors", by=by), ranking["standings"]
    assert len(standings) == {"vendor": 2, "driver": 3, "backend": 1}[by]
    assert int(page.stat("Shared cases")) == ranking["shared_cases"] == (3 if by == "backend" else 2)
    # A series keeps the name that its driver gives itself, without the version that the farm adds.
    names = [re.sub(r" [\d.]+\+\w+$", "", each["name"]) for each in standings]
    assert [row["side"] for row in page.records("Ranking")] == names
    for each, numbers in zip(standings, page.panels["Ranking"]["numbers"], strict=True):
        expected = [each["time_us"] / 1e6, each["roof_share"], each["timed"] / ranking["cases"]]
        assert numbers == pytest.approx(expected, rel=1e-9)
    relative = [number for [number] in page.panels["Time against the fastest"]["numbers"]]
    assert relative == pytest.approx([each["relative_time"] for each in standings], rel=1e-9)


def test_drivers_opens_on_the_newer_mesa_and_divides_its_time_by_the_older_ones(story, grafana):
    page, title = grafana.open("drivers"), "Each case's change, worst first"
    new, base = page.chosen["new"], page.chosen["base"]
    assert "Mesa 26" in new and "Mesa 22" in base
    results = [result for run in latest_runs(story) for result in load_results(story.store, run)]
    times = {result.adapter.driver: result.median_us for result in results if result.op == "Slowed"}
    ratios = {
        row["op"]: numbers[0] for row, numbers in zip(page.records(title), page.panels[title]["numbers"], strict=True)
    }
    assert ratios["Slowed"] == pytest.approx(times[new] / times[base])
    assert (page.stat("Cases compared"), page.stat("Wrong or failed")) == ("3", "1 [red]")
