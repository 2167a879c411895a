"""Checks one peer's output on one case, and times it only if that is right."""

import statistics
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from farm.measure.checks import CaseChecks
from farm.measure.expectations import coordinates, first_difference
from farm.measure.measurer import Measurer
from farm.measure.peers.cuda import CudaPeer
from farm.measure.peers.onnx_runtime import OnnxRuntimePeer
from farm.measure.peers.peer import PeerCase
from farm.model.job import Job
from farm.model.peer import PEERS, PeerResult
from farm.ops.blame import KernelError, about, blamed_on
from farm.ops.operator import Array
from farm.ops.plan import Unsupported, require


def measure_peer(measurer: Measurer, job: Job, name: str, only_compile: bool) -> PeerResult:
    try:
        checks = measurer.checks(job, job.candidates[0])
        with blamed_on(checks.source), about(checks.operator.hooks.peers.get(PEERS[name])):
            fields = _measure(measurer, checks, name, only_compile)
    except Unsupported as reason:
        fields = {"status": "skipped", "reason": str(reason)}
    except KernelError as error:
        fields = {"status": "error", "reason": " ".join(str(error).split())[:400]}
    except Exception as error:
        fields = {"status": "error", "reason": f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"}
    return PeerResult(op=job.op, case=job.case, peer=name, **fields)


def _measure(measurer: Measurer, checks: CaseChecks, name: str, only_compile: bool) -> dict[str, Any]:
    require(all(tensor.size for tensor in checks.outputs.values()), "the output is empty")
    peer: PeerCase
    if name == "onnxruntime":
        peer = OnnxRuntimePeer(checks)
    else:
        peer = CudaPeer(PEERS[name], measurer.adapter, checks, compiled=name == "torch-compile")
    fields = {"status": "ok", "version": peer.version}
    if only_compile:
        peer.outputs()
        return fields
    # A peer gets the full clocks that our kernels get. They stay up for a second or two after this.
    with measurer.stopwatch.paced():
        measurer.stopwatch.await_full_speed()
    outputs = peer.outputs()
    timing = peer.time()
    if fault := first_fault(outputs, checks):
        return fields | {"status": "wrong", "reason": fault}
    median_us = statistics.median(timing.samples_us)
    require(median_us > 0, "its time is too short for its profiler")
    return fields | {"median_us": median_us, "cache": timing.cache, "caveat": timing.caveat}


def first_fault(outputs: Sequence[Array], checks: CaseChecks) -> str | None:
    if len(outputs) != len(checks.outputs):
        return f"it gives {len(outputs)} outputs, not {len(checks.outputs)}"
    return next(filter(None, map(partial(_fault, checks), checks.outputs, outputs)), None)


def _fault(checks: CaseChecks, name: str, actual: Array) -> str | None:
    tensor, expected = checks.outputs[name], checks.timed.expected[name]
    # Other libraries keep indices and sums of integers in 64 bits, which WGSL lacks.
    if actual.dtype == np.int64 and tensor.dtype in ("int32", "uint32"):
        actual = actual.astype(tensor.dtype)
    if (actual.shape, actual.dtype) != (tensor.shape, np.dtype(tensor.dtype)):
        return f"{name} is {actual.dtype}{list(actual.shape)}, not {tensor.dtype}{list(tensor.shape)}"
    index = first_difference(
        np.ascontiguousarray(actual).reshape(actual.shape), expected, checks.timed.tolerances[name], None
    )
    if index is None:
        return None
    at = coordinates(index, actual.shape)
    return f"{name}{at}: expected {expected.flat[index]}, got {actual.flat[index]}"
