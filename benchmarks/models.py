"""Models' totals under each runtime, beside ONNX Runtime's GPU time for the same graph.

`python -m benchmarks.models FILE... --dim NAME=SIZE`. It needs the `onnxruntime` extra, and a machine with one card.
"""

import statistics
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import onnx
import typer

from benchmarks.shared import best_offer, run_document
from farm.cases.from_model.dimensions import fix_dimensions
from farm.cases.from_model.loading import load_model
from farm.measure.peers.onnx_runtime import ProfiledSession, run_times
from farm.measure.stopwatch import Stopwatch
from farm.runtimes.choice import open_device


def main(
    files: list[Path],
    dim: Annotated[list[str] | None, typer.Option(metavar="NAME=SIZE")] = None,
    runtime: Annotated[list[str] | None, typer.Option(help="Repeatable.  [default: wgpu and dawn]")] = None,
) -> None:
    chosen = [*(f"--model={file}" for file in files), *(f"--dim={each}" for each in dim or [])]
    for name in runtime or ["wgpu", "dawn"]:
        for total in run_document("run", *chosen, "--runtime", name)["models"]:
            print(f"{total['model']}, {total['adapter']['device']}, {name}: {_described(total)}")
    _time_onnx_runtime(files, dim or [])


def _described(total: dict[str, Any]) -> str:
    if not total["total_us"]:
        return str(total["reason"])
    (low, high), nodes = total["interval"], sum(each["nodes"] for each in total["operators"])
    text = f"{total['total_us']:,.0f} µs ({low:,.0f} to {high:,.0f}) in {nodes} nodes"
    return text if total["whole"] else f"{text} (PARTIAL)"


def _time_onnx_runtime(files: list[Path], dims: list[str]) -> None:
    graphs = [load_model(file).graph for file in files]
    offer = best_offer()
    stopwatch = Stopwatch(open_device(offer), offer.capabilities)
    for file, graph, sizes in zip(files, graphs, fix_dimensions(graphs, dims), strict=True):
        session = ProfiledSession(file, only_gpu=False, sizes=sizes)
        fed = {each.name for each in session.session.get_inputs()}
        inputs = {each.name: _generated(each.type.tensor_type) for each in graph.input if each.name in fed}
        session.run(inputs)
        # It gets the full clocks that our kernels get.
        with stopwatch.paced():
            stopwatch.await_full_speed()
        events, runs = session.profile(inputs)
        nodes = [each["args"] for each in events if each.get("cat") == "Node" and "provider" in each["args"]]
        on_cpu = Counter(each["op_name"] for each in nodes if each["provider"].startswith("CPU"))
        left = ", ".join(f"{op} ({count // runs})" for op, count in on_cpu.items()) or "nothing"
        time_us = statistics.median(run_times(events, runs)[1:])
        print(
            f"{file}, ONNX Runtime {session.version}: {time_us:,.0f} µs in {len(nodes) // runs} nodes; on CPU: {left}"
        )


def _generated(kind: onnx.TypeProto.Tensor) -> np.ndarray:
    """Ones are valid as tokens, as positions and as a mask that hides nothing."""
    shape, dtype = [dim.dim_value for dim in kind.shape.dim], onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(dtype) if dtype.kind == "f" else np.ones(shape, dtype)


if __name__ == "__main__":
    typer.run(main)
