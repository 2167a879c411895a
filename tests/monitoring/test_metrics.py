import random
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_openmetrics

from farm.model.base import content_hash
from farm.model.job import Candidate, Job
from farm.model.result import headlines
from farm.model.run import Run
from farm.reports.metrics import exposition
from farm.store.baselines import accept_baselines, baselines_for
from farm.store.fleet import save_fleet
from farm.store.results import record_results
from farm.store.runs import create_run, pending_jobs
from tests.support.command import farm
from tests.support.prometheus import backfill, running_prometheus, samples_in
from tests.support.results import adapter, result, store_run
from tests.support.scraped_farms import health

SPEEDS = ("duration_seconds", "bandwidth_bytes_per_second", "roof_ratio", "noise_ratio", "baseline_ratio")
UNTIMED = dict.fromkeys(["median_us", "selection_us", "roof_us", "cache", "timer"]) | {"round_us": []}


def values(store, name, **labels):
    return [sample.value for sample in samples_in(exposition.exposition(store).decode(), f"farm_{name}", **labels)]


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def test_a_case_is_exposed_in_base_units(store):
    accept_baselines(store, store_run(store, "first", [result(us=8)]))
    latest = result(rounds=[9.0, 10.0, 11.0], roof=4, gbps=250)
    store_run(store, "second", [latest])
    found = [values(store, f"case_{name}")[0] for name in (*SPEEDS, "correct", "measured_timestamp_seconds")]
    assert found == pytest.approx([10e-6, 250e9, 0.4, 0.14826, 1.25, 1, latest.measured_at.timestamp()], rel=1e-12)
    [sample] = samples_in(farm("metrics").stdout, "farm_case_correct")
    assert sample.labels == {
        **{"op": "Op", "case": "case", "host": "host", "card": "gpu0"},
        **{"vendor": "Acme", "device": "Acme GPU", "driver": "1.0", "backend": "Vulkan"},
    }


def test_promtool_is_content_and_awkward_names_stay_text(store):
    name = 'a "b" \\ {c},\nm{d} é'
    odd = adapter(driver=name, device=name)
    store_run(store, "r1", [result(name, on=odd, gbps=1), result("w", status="wrong"), result("s", status="skipped")])
    save_fleet(store, [health(odd)])
    text = farm("metrics").stdout
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert len(samples_in(text, "farm_case_duration_seconds", case=name, device=name, driver=name)) == 1
    assert not re.search(r'="[^"]*([0-9a-f]{12}|r1)', text)


def test_the_manual_lists_every_metric(store):
    manual = (Path(__file__).parents[2] / "docs/metrics-and-dashboards.md").read_text()
    exposed = re.findall(r"# TYPE (\w+)", exposition.exposition(store).decode())
    assert sorted(re.findall(r"^\| `(farm_\w+)", manual, re.MULTILINE)) == sorted(exposed)


@pytest.mark.parametrize("status", ["wrong", "error", "timeout", "crashed", "skipped"])
def test_a_case_that_is_no_longer_verified_shows_no_speed(store, status):
    accept_baselines(store, store_run(store, "first", [result(gbps=1)]))
    store_run(store, "second", [result(status=status)])
    assert [values(store, f"case_{name}") for name in SPEEDS] == [[]] * len(SPEEDS)
    assert values(store, "case_correct") == ([0] if status == "wrong" else [])
    assert values(store, "case_unverified", status=status) == ([] if status == "wrong" else [1])


@pytest.mark.parametrize("order", [1, -1])
def test_one_wrong_configuration_makes_the_case_wrong(store, order):
    store_run(store, "run", [result(tunables={"N": 1}), result(status="wrong", tunables={"N": 2})][::order])
    assert (values(store, "case_correct"), values(store, "case_duration_seconds")) == ([0], [])


START = 1_700_000_000


def test_wrong_since_is_cleared_only_by_a_right_output(store):
    since = []
    for day, status in enumerate(["wrong", "wrong", "crashed", "wrong", "ok", "wrong"]):
        store_run(store, f"run{day}", [result(status=status, measured_at=datetime.fromtimestamp(START + day, UTC))])
        since.append(values(store, "case_wrong_since_timestamp_seconds"))
    assert since == [[START], [START], [], [START], [], [START + 5]]


def test_the_time_is_the_headlines_and_the_baseline_is_the_one_that_verdicts_use(store):
    chance = random.Random(0)
    adapters = [adapter(card, driver, vendor) for card in "ab" for driver in "123" for vendor in "XY"]
    for index in range(8):
        results = [
            result(us=chance.uniform(1, 9), on=on, selection_us=chance.uniform(1, 9), tunables={"N": size})
            for on in (chance.sample(adapters, 1) if index < 7 else adapters)
            for size in range(3)
        ]
        store_run(store, f"run{index}", results)
        if index < 7:
            accept_baselines(store, f"run{index}")
    baselines = baselines_for(store, results)
    for best in headlines(results):
        labels = best.adapter.model_dump(include={"card", "driver", "vendor"})
        base = baselines.get((best.adapter.id, "Op", "case"))
        assert values(store, "case_duration_seconds", **labels) == [best.median_us / 1e6]
        assert values(store, "case_baseline_ratio", **labels) == ([best.median_us / base.median_us] if base else [])


def test_a_case_changes_only_when_all_its_configurations_are_in(store):
    store_run(store, "first", [result(us=10)])
    slow, fast = result(us=50), result(us=9)
    job = Job(op="Op", case="case", case_hash=slow.case_hash, candidates=(Candidate(source_hash=slow.source_hash),))
    create_run(store, Run(run="second", created_at=datetime.now(UTC)), [(adapter(), [job, job])])
    seen = []
    for stored, measured in zip(pending_jobs(store, "second"), (slow, fast), strict=True):
        record_results(store, stored.id, [measured])
        seen.append((values(store, "case_duration_seconds"), values(store, "queue_jobs")))
    assert seen == [([10e-6], [1]), ([9e-6], [0])]


def test_experiments_old_imports_and_untimed_checks_leave_the_numbers_alone(store):
    store_run(store, "first", [result(us=10)])
    store_run(store, "experiment", [result(us=1), result("other", status="wrong")], experiment=True)
    store_run(store, "imported", [result(us=2)], created_at=days_ago(3))
    store_run(store, "check", [result(**UNTIMED)])
    assert (values(store, "case_duration_seconds"), values(store, "case_correct")) == ([10e-6], [1])
    assert values(store, "jobs_total", status="ok") == [4]


def test_unlike_numbers_are_not_offered_for_comparison(store):
    accept_baselines(store, store_run(store, "first", [result(), result(on=adapter("gpu1")), result("hot")]))
    store_run(store, "second", [result(case_hash=content_hash(b"larger")), result("hot", cache="hot")])
    assert values(store, "case_baseline_ratio") == []
    assert values(store, "case_duration_seconds", card="gpu1") == []
    assert values(store, "case_duration_seconds", card="gpu0", case="case") == [10e-6]


def test_a_replaced_driver_keeps_its_results_and_is_not_offline(store):
    old, new = adapter(driver="1.0"), adapter(driver="2.0")
    accept_baselines(store, store_run(store, "first", [result(us=10, on=old)]))
    store_run(store, "second", [result(us=20, on=new)])
    assert values(store, "case_duration_seconds", driver="1.0") == [10e-6]
    assert values(store, "case_baseline_ratio", driver="2.0") == [2]
    for fleet, current in (([], [0, 1]), ([new], [0, 1]), ([old], [1, 0]), ([old, new], [1, 1])):
        save_fleet(store, map(health, fleet))
        assert values(store, "adapter_current") == current
        assert values(store, "adapter_up") == [1] * len(fleet)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe"),
        ("AMD Radeon (radeonsi, navi21, LLVM 15.0.6, DRM 3.49)", "AMD Radeon (radeonsi, navi21)"),
        ("AMD Radeon Graphics (RADV RENOIR)", "AMD Radeon Graphics (RADV RENOIR)"),
    ],
)
def test_a_devices_label_outlasts_its_driver(store, name, label):
    store_run(store, "run", [result(on=adapter(device=name))])
    assert values(store, "case_correct", device=label) == [1]


def test_only_other_runtimes_have_the_label_and_neither_replaces_the_other(store):
    store_run(store, "run", [result(), result(on=adapter(id="gpu0/dawn", runtime="dawn"))])
    current = samples_in(exposition.exposition(store).decode(), "farm_adapter_current")
    assert {each.labels.get("runtime"): each.value for each in current} == {None: 1, "dawn": 1}


def test_adapter_health(store):
    save_fleet(store, [health(adapter(state), state) for state in ("offline", "quarantined", "up")])
    assert (values(store, "adapter_up"), values(store, "adapter_quarantined")) == ([0, 1, 1], [0, 1, 0])


def test_series_are_bounded_and_never_doubled(store, monkeypatch):
    monkeypatch.setattr(exposition, "MAX_PAIRS", 3)
    for index in range(5):
        store_run(store, f"run{index}", [result(us=index + 1, on=adapter(driver=str(min(index, 3)), id=str(index)))])
    assert sorted(values(store, "case_duration_seconds")) == [3e-6, 5e-6]
    assert (values(store, "cases_omitted"), len(values(store, "adapter_current"))) == ([2], 4)


def test_history_is_backfilled_into_a_real_prometheus(store, tmp_path):
    for hours, fields in ((9, {"us": 10}), (7, {"us": 20, "cache": "hot"}), (5, {"status": "wrong"}), (4, {"us": 30})):
        when = days_ago(hours / 24)
        results = [result('a "case"', on=adapter(card), measured_at=when, **fields) for card in ("gpu0", "gpu1")]
        store_run(store, f"run{hours}", results, created_at=when)
    store_run(store, "experiment", [result(us=1, measured_at=days_ago(0.25))], experiment=True)
    history = farm("metrics", "--history").stdout
    recent = {each.name: each for each in parse_openmetrics(farm("metrics", "--history", "--days", 0.19).stdout)}
    assert [sample.value for sample in recent["farm_case_duration_seconds"].samples] == [30e-6] * 2
    assert sum(len(each.samples) for each in parse_openmetrics(history)) == 2 * (3 * 5 + 2)
    backfill(tmp_path, history)
    with running_prometheus(tmp_path) as prometheus:
        found = prometheus.ask("query", query='{__name__=~"farm_case_(correct|duration_seconds)", card="gpu1"}[1d]')
    series = {each["metric"].get("cache"): [float(value) for _, value in each["values"]] for each in found["result"]}
    assert series == {None: [1, 1, 0, 1], "cold": [10e-6, 30e-6], "hot": [20e-6]}
