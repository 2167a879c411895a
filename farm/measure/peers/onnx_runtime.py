"""ONNX Runtime's WebGPU provider, timed by its own profiler's GPU events."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from farm.measure.checks import CaseChecks
from farm.measure.peers.peer import PeerTimes
from farm.ops.operator import Array, Arrays
from farm.ops.plan import Unsupported, require

_PROVIDER = "WebGpuExecutionProvider"
_RUNS = 5
_CAVEAT = "its profiler gives whole microseconds for each dispatch, and it cannot be made to evict the cache"


class ProfiledSession:
    def __init__(self, model: bytes | Path, *, only_gpu: bool, sizes: Mapping[str, int] | None = None) -> None:
        """`sizes` fix the model's open dimensions."""
        import onnxruntime

        require(_PROVIDER in onnxruntime.get_available_providers(), "this build has no WebGPU provider")
        self.version = str(onnxruntime.__version__)
        self._folder = tempfile.TemporaryDirectory()
        self._runs = 0
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.enable_profiling = True
        options.profile_file_prefix = str(Path(self._folder.name) / "profile")
        options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(only_gpu)))
        for name, size in (sizes or {}).items():
            options.add_free_dimension_override_by_name(name, size)
        try:
            self.session = onnxruntime.InferenceSession(model, options, providers=[_PROVIDER], enable_fallback=False)
        except Exception as error:
            if "CPU EP" in str(error):
                raise Unsupported("it would fall back to the CPU") from error
            raise

    def run(self, inputs: Arrays) -> list[Array]:
        self._runs += 1
        return [np.asarray(each) for each in self.session.run(None, inputs)]

    def profile(self, inputs: Arrays) -> tuple[list[dict[str, Any]], int]:
        """After some more runs: the profiler's events, and how many runs they are of."""
        for _ in range(_RUNS):
            self.run(inputs)
        with self._folder:
            return json.loads(Path(self.session.end_profiling()).read_text(encoding="utf-8")), self._runs


class OnnxRuntimePeer:
    def __init__(self, checks: CaseChecks) -> None:
        from farm.measure.peers.one_node import one_node_model

        model, self._inputs = one_node_model(checks)
        self._session = ProfiledSession(model, only_gpu=True)
        self.version, self._op = self._session.version, checks.operator.name

    def outputs(self) -> list[Array]:
        return self._session.run(self._inputs)

    def time(self) -> PeerTimes:
        events, runs = self._session.profile(self._inputs)
        # It turns images to channels-last and back around a lone Conv, which a whole model pays for only once.
        own = [each for each in events if self._op != "Conv" or each.get("name", "").split("&")[1:2] != ["Transpose"]]
        return PeerTimes(run_times(own, runs)[-_RUNS:], "hot", _CAVEAT)


def run_times(events: list[dict[str, Any]], runs: int) -> list[float]:
    """Each run's GPU time. Only `Api` events come from GPU timestamps; the others are the processor's."""
    dispatches = [float(event["dur"]) for event in events if event.get("cat") == "Api"]
    require(dispatches and len(dispatches) % runs == 0, "its profiler gave no GPU time for every run")
    each = len(dispatches) // runs
    return [sum(dispatches[start : start + each]) for start in range(0, len(dispatches), each)]
