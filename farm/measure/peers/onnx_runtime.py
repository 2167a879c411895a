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
_RUNS = 5
_CAVEAT = "its profiler gives whole microseconds for each dispatch, and it cannot be made to evict the cache"


class OnnxRuntimePeer:
    def __init__(self, checks: CaseChecks) -> None:
        import onnxruntime

        from farm.measure.peers.one_node import one_node_model

        require(_PROVIDER in onnxruntime.get_available_providers(), "this build has no WebGPU provider")
        self.version = str(onnxruntime.__version__)
        model, self._inputs = one_node_model(checks)
        self._folder = tempfile.TemporaryDirectory()
        self._runs = 0
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.enable_profiling = True
        options.profile_file_prefix = str(Path(self._folder.name) / "profile")
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=[_PROVIDER], enable_fallback=False)
        except Exception as error:
            if "CPU EP" in str(error):
                raise Unsupported("it would fall back to the CPU") from error
            raise

    def outputs(self) -> list[Array]:
        self._runs += 1
        return [np.asarray(each) for each in self._session.run(None, self._inputs)]

    def time(self) -> PeerTimes:
        for _ in range(_RUNS):
            self.outputs()
        events = json.loads(Path(self._session.end_profiling()).read_text(encoding="utf-8"))
        self._folder.cleanup()
        return PeerTimes(run_times(events, self._runs)[-_RUNS:], "hot", _CAVEAT)


def run_times(events: list[dict[str, Any]], runs: int) -> list[float]:
    """Each run's GPU time. Only `Api` events come from GPU timestamps; the others are the processor's."""
    dispatches = [float(event["dur"]) for event in events if event.get("cat") == "Api"]
    require(dispatches and len(dispatches) % runs == 0, "its profiler gave no GPU time for every run")
    each = len(dispatches) // runs
    return [sum(dispatches[start : start + each]) for start in range(0, len(dispatches), each)]
