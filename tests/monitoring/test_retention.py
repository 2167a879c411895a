from datetime import UTC, datetime, timedelta

from farm.client.local import LocalFarm
from farm.head.monitoring import Monitoring, MonitoringOptions
from farm.model.result import Samples
from farm.reports.metrics.exposition import exposition
from farm.store import results
from farm.store.baselines import accept_baselines
from farm.store.results import load_results
from tests.support.farms import wait_for
from tests.support.results import result, store_run


def test_only_old_samples_go_and_never_those_of_baselines_or_latest_results(store, monkeypatch):
    monkeypatch.setattr(results, "THINNING_BATCH", 2)
    runs = {"baseline": 90, "old": 80, "rarely-run": 70, "older-than-a-month": 31, "recent": 2, "latest": 1}
    for name, days in runs.items():
        when = datetime.now(UTC) - timedelta(days=days)
        case = "rare" if name == "rarely-run" else "case"
        measured = result(case, rounds=[2.0], samples=Samples(rounds=[[1.0, 2.0, 3.0]]), measured_at=when)
        store_run(store, name, [measured], created_at=when)
    accept_baselines(store, "baseline")
    summaries, metrics = [load_results(store, name) for name in runs], exposition(store)

    def thinned():
        return [name for name in runs if load_results(store, name, samples=True)[0].samples is None]

    monitoring = Monitoring(LocalFarm(store), MonitoringOptions(keep_samples_days=30))
    wait_for(lambda: len(thinned()) >= 2)
    monitoring.stop()
    position = 0
    while position is not None:
        position = results.thin_samples(store, datetime.now(UTC) - timedelta(days=30), position)
    assert thinned() == ["old", "older-than-a-month"]
    assert [load_results(store, name) for name in runs] == summaries
    assert exposition(store) == metrics
