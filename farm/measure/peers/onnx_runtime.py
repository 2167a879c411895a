"""ONNX Runtime's WebGPU provider, timed by its own profiler's GPU events."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from farm.measure.checks import CaseChecks
from farm.measure.peers.peer import PeerTimes
from farm.ops.operator import Array
from farm.ops.plan import Unsupported, require

_PROVIDER = "WebGpuExecutionProvider"
_OPSET = 18
_RUNS = 5
_CAVEAT = "its profiler gives whole microseconds for each dispatch, and it cannot be made to evict the cache"


class OnnxRuntimePeer:
    def __init__(self, checks: CaseChecks) -> None:
        import onnxruntime

        require(_PROVIDER in onnxruntime.get_available_providers(), "this build has no WebGPU provider")
        self.version = str(onnxruntime.__version__)
        self._inputs = dict(checks.timed.inputs)
        self._folder = tempfile.TemporaryDirectory()
        self._runs = 0
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.enable_profiling = True
        options.profile_file_prefix = str(Path(self._folder.name) / "profile")
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                _model(checks), options, providers=[_PROVIDER], enable_fallback=False
            )
        except Exception as error:
            if "CPU EP" in str(error):
                raise Unsupported("it would fall back to the CPU") from error
            raise

    def output(self) -> Array:
        self._runs += 1
        return np.asarray(self._session.run(None, self._inputs)[0])

    def time(self) -> PeerTimes:
        for _ in range(_RUNS):
            self.output()
        events = json.loads(Path(self._session.end_profiling()).read_text(encoding="utf-8"))
        self._folder.cleanup()
        return PeerTimes(run_times(events, self._runs)[-_RUNS:], "hot", _CAVEAT)


def run_times(events: list[dict[str, Any]], runs: int) -> list[float]:
    """Each run's GPU time. Only `Api` events come from GPU timestamps; the others are the processor's."""
    dispatches = [float(event["dur"]) for event in events if event.get("cat") == "Api"]
    require(dispatches and len(dispatches) % runs == 0, "its profiler gave no GPU time for every run")
    each = len(dispatches) // runs
    return [sum(dispatches[start : start + each]) for start in range(0, len(dispatches), each)]


def _model(checks: CaseChecks) -> bytes:
    """A graph with the operator's one node. Its parameters are constants, as they are for our kernels."""
    from onnx import defs, helper, numpy_helper

    from farm.ops.onnx_operator import in_order

    operator, attrs = checks.operator, checks.problem.attrs
    require(defs.has(operator.name, _OPSET), f"ONNX has no operator {operator.name}")
    given = [name for name in operator.parameters if attrs[name] is not None]
    formals = [each.name for each in defs.get_schema(operator.name, _OPSET).inputs]
    tensors = iter(operator.inputs)
    places = [name if name in operator.parameters else next(tensors, "") for name in formals]
    problem = checks.problem
    changed = {name: attrs[name] for name, default in operator.attrs.items() if attrs[name] != default}
    inputs, outputs = (
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(tensor.dtype)), tensor.shape)
            for name, tensor in tensors.items()
        ]
        for tensors in (checks.problem.inputs, checks.outputs)
    )
    node = helper.make_node(
        operator.name, in_order(places, problem, [*problem.inputs, *given]), list(checks.outputs), **changed
    )
    constants = [numpy_helper.from_array(np.array(attrs[name], np.int64), name) for name in given]
    graph = helper.make_graph([node], operator.name, inputs, outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=9)
    return bytes(model.SerializeToString())
