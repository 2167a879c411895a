"""Made-up results of two runtimes, through a real Prometheus to the dashboards."""

import threading
from wsgiref.simple_server import make_server

import pytest

from farm.reports.metrics.exposition import CONTENT_TYPE, exposition
from farm.store.baselines import accept_baselines
from farm.store.database import Store
from farm.store.results import load_results
from farm.verdicts.ranking import rank
from tests.support.farms import wait_for
from tests.support.grafana import DASHBOARDS, answer, choose, filled, panel_answers
from tests.support.prometheus import running_prometheus, samples_in
from tests.support.results import adapter, result, store_run, total

WGPU, DAWN = adapter(), adapter(id="gpu0/dawn", runtime="dawn")
OTHER = adapter(card="gpu1", vendor="Other")


@pytest.fixture(scope="module")
def scraped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtimes")
    with Store(folder / "farm.sqlite") as store:
        times = {"a": (10, 12, 100), "b": (20, 60, 100)}
        timed = [result(c, us, on=on) for c in times for on, us in zip((WGPU, DAWN, OTHER), times[c], strict=True)]
        timed += [total(100, WGPU), total(150, DAWN), total(10, OTHER, missing=1)]
        run = store_run(store, "run", [*timed, result("c", on=WGPU), result("c", on=DAWN, status="wrong")])
        accept_baselines(store, run)
        text, results = exposition(store), load_results(store, run)

    def serve(_, respond):
        respond("200 OK", [("Content-Type", CONTENT_TYPE)])
        return [text]

    with make_server("127.0.0.1", 0, serve) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with running_prometheus(folder / "prometheus", f"127.0.0.1:{server.server_port}") as prometheus:
            wait_for(lambda: prometheus.alerts("FarmWrongOutput"))
            yield prometheus, results, text.decode()
        server.shutdown()


def shown(prometheus, name, title, **chosen):
    values = choose(prometheus, DASHBOARDS[name]) | chosen
    return panel_answers(prometheus, DASHBOARDS[name], title, values)[0]


def test_only_other_runtimes_have_the_label_and_neither_replaces_the_other(scraped):
    prometheus, _, text = scraped
    current = samples_in(text, "farm_adapter_current", card="gpu0")
    assert {each.labels.get("runtime"): each.value for each in current} == {None: 1, "dawn": 1}
    [alert] = prometheus.alerts("FarmWrongOutput")
    assert alert["annotations"]["summary"].endswith("(Acme GPU, 1.0, dawn)")


def test_two_runtimes_are_compared_on_the_cards_that_have_both(scraped):
    prometheus, sides = scraped[0], {"base": "wgpu", "new": "dawn"}
    for panel in DASHBOARDS["runtimes"]["panels"]:
        values = choose(prometheus, DASHBOARDS["runtimes"], listed=True, **sides)
        assert all(answer(prometheus, target, values) for target in panel["targets"]), panel["title"]
    assert shown(prometheus, "runtimes", "Time, new over base", **sides) == [({}, pytest.approx((1.2 * 3) ** 0.5))]
    assert shown(prometheus, "runtimes", "Broken under the new runtime", **sides) == [({}, 1)]


@pytest.mark.parametrize("by", ["vendor", "driver", "backend"])
def test_the_ranking_keeps_runtimes_apart_as_compare_does(scraped, by):
    prometheus, results, _ = scraped
    times = {labels["side"]: 1e6 * value for labels, value in shown(prometheus, "vendors", "Ranking", by=by)}
    assert times == pytest.approx({each.name: each.time_us for each in rank(results, by).standings})


@pytest.mark.parametrize("chosen", [["wgpu"], ["dawn"], ["dawn", "wgpu"]])
def test_the_runtime_is_a_filter(scraped, chosen):
    prometheus = scraped[0]
    for name, title in (("case", "Share of the roof"), ("regressions", "Furthest above baseline")):
        assert {labels["runtime"] for labels, _ in shown(prometheus, name, title, runtime=chosen)} == set(chosen)
    assert shown(prometheus, "fleet", "Wrong outputs", runtime=chosen) == [({}, "dawn" in chosen)]
    [new_drivers] = DASHBOARDS["case"]["annotations"]["list"]
    assert not prometheus.query(filled(new_drivers["expr"], {"host": ".*", "runtime": chosen}))


def test_the_models_dashboard_ranks_only_whole_totals(scraped):
    prometheus = scraped[0]
    values = choose(prometheus, DASHBOARDS["models"])
    for panel in DASHBOARDS["models"]["panels"]:
        assert all(answer(prometheus, target, values) for target in panel["targets"]), panel["title"]
    totals = [(labels["runtime"], 1e6 * value) for labels, value in shown(prometheus, "models", "Total")]
    assert totals == [("wgpu", pytest.approx(100)), ("dawn", pytest.approx(150))]
