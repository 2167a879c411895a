import numpy as np
import pytest

from farm.measure.checks import CaseChecks
from farm.measure.peers import measuring
from farm.measure.peers.one_node import one_node_model
from farm.measure.peers.onnx_runtime import run_times
from farm.measure.peers.peer import PeerTimes
from farm.model.peer import PeerResult
from farm.ops import Unsupported
from farm.reports.peer_ratios import peer_ratios
from tests.support.bench import built_in, make_case, make_job, measurer
from tests.support.results import result


def minimum_case():
    return make_case("ReduceMin", {"x": ("float32", [5, 7])}, axes=[1], keepdims=0)


@pytest.mark.parametrize(
    ("op", "inputs", "more"),
    [
        ("ReduceMin", {"x": ("float32", [5, 7])}, {"axes": [1], "keepdims": 0}),
        ("ArgMax", {"x": ("float32", [5, 7])}, {}),
        ("Gelu", {"x": ("float32", [5])}, {"approximate": "tanh"}),
        ("Gather", {"data": ("float32", [5, 2]), "indices": {"dtype": "uint32", "shape": [1], "data": [3]}}, {}),
        ("Split", {"input": ("float32", [6, 2])}, {"outputs": ["first", "second"], "split": [4, 2]}),
    ],
)
def test_the_onnx_graph_computes_the_case(op, inputs, more):
    import onnx
    from onnx.reference import ReferenceEvaluator

    checks = CaseChecks(built_in()[op], make_case(op, inputs, **more))
    model, values = one_node_model(checks)
    onnx.shape_inference.infer_shapes(onnx.load_from_string(model), check_type=True, strict_mode=True)
    answers = ReferenceEvaluator(model).run(None, values)
    assert measuring.first_fault(answers, checks) is None
    assert measuring.first_fault([*answers[:-1], answers[-1] + 1], checks)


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
            self.outputs = lambda: [checks.timed.inputs["x"].min(axis=1) + np.float32(error)]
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
    rows = {row.peer: row for row in peer_ratios(ours, theirs) if row.op == "all"}
    assert (rows["best native"].cases, rows["best native"].speedup) == (2, pytest.approx(2))
    assert (rows["onnxruntime"].cases, rows["onnxruntime"].speedup) == (1, pytest.approx(0.5))
