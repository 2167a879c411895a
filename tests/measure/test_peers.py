import numpy as np
import pytest

from farm.engine.peers import standings
from farm.measure.checks import CaseChecks
from farm.measure.peers import measuring
from farm.measure.peers.onnx_runtime import _model, run_times
from farm.measure.peers.peer import PeerTimes
from farm.model.peer import PeerResult
from farm.ops import Unsupported
from tests.support.bench import built_in, make_case, make_job, measurer
from tests.support.results import result


def minimum_case():
    return make_case("ReduceMin", {"x": ("float32", [5, 7])}, axes=[1], keepdims=0)


def test_the_onnx_graph_computes_the_case():
    from onnx.reference import ReferenceEvaluator

    checks = CaseChecks(built_in()["ReduceMin"], minimum_case())
    [answer] = ReferenceEvaluator(_model(checks)).run(None, dict(checks.timed.inputs))
    assert np.array_equal(answer, checks.timed.expected["y"])


def test_only_gpu_events_count_as_gpu_time():
    host = {"cat": "Node", "dur": 900}
    assert run_times([host, *({"cat": "Api", "dur": n} for n in (1, 2, 3, 4))], runs=2) == [3, 7]
    with pytest.raises(Unsupported, match="no GPU time"):
        run_times([host, host], runs=2)


@pytest.mark.parametrize(("error", "status", "time"), [(0, "ok", 2.0), (1, "wrong", None)])
def test_a_peer_is_timed_only_if_it_is_right(monkeypatch, error, status, time):
    class Library:
        version = "1"

        def __init__(self, checks):
            self.output = lambda: checks.timed.inputs["x"].min(axis=1) + np.float32(error)
            self.time = lambda: PeerTimes([1.0, 2.0, 9.0], "hot")

    monkeypatch.setattr(measuring, "OnnxRuntimePeer", Library)
    job = make_job(built_in()["ReduceMin"], minimum_case())
    found = measuring.measure_peer(measurer(), job, "onnxruntime", only_compile=False)
    assert (found.status, found.median_us) == (status, time)


def test_standings_take_each_cases_best_native_peer():
    ours = [result("one", 10, op="Op", roof_us=10), result("two", 20, op="Op", roof_us=10)]
    times = {("torch", "one"): 20, ("torch", "two"): 160, ("cupy", "one"): 90, ("cupy", "two"): 40}
    times["onnxruntime", "one"] = 5
    theirs = [
        PeerResult(op="Op", case=case, peer=peer, status="ok", median_us=us) for (peer, case), us in times.items()
    ]
    rows = {row.peer: row for row in standings(ours, theirs) if row.op == "all"}
    assert (rows["best native"].cases, rows["best native"].speedup) == (2, pytest.approx(2))
    assert (rows["onnxruntime"].cases, rows["onnxruntime"].speedup) == (1, pytest.approx(0.5))
