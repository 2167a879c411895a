"""Made-up results and stored runs, for tests of what is done with results once they exist."""

import statistics

from benchmarks.synthetic_store import store_run
from farm.model.adapter import Adapter
from farm.model.base import content_hash
from farm.model.result import Result

__all__ = ["adapter", "at_commit", "result", "store_run"]

WOBBLE = (1.0, 1.002, 0.998, 1.001, 0.999, 1.003, 0.997, 1.0, 1.0)


def adapter(card="gpu0", driver="1.0", vendor="Acme", **fields):
    identity = {"id": f"{card}/{vendor}/{driver}", "card": card, "host": "host", "vendor": vendor, "driver": driver}
    return Adapter(**{**identity, "device": f"{vendor} GPU", "backend": "Vulkan", **fields})


def at_commit(depth, **fields):
    """The fields of a run from a clean commit. All the commits are of one second."""
    checkout = {"first_commit": "commit1", "folder": "kernels", "ops": ["Op"], "committed_at": 0, "depth": depth}
    return {"commit": f"commit{depth}", "checkout": checkout | fields, "experiment": True}


def result(case="case", us=10.0, *, on=None, kernel="kernel", roof=5.0, rounds=None, status="ok", **fields):
    known = {
        "op": "Op",
        "case": case,
        "adapter": on or adapter(),
        "status": status,
        "case_hash": content_hash(case.encode()),
        "source_hash": content_hash(kernel.encode()),
        "kernel_hash": content_hash(kernel.encode()),
    }
    if status != "ok":
        return Result(**{**known, "reason": f"it is {status}", **fields})
    rounds = rounds or [us * wobble for wobble in WOBBLE]
    times = {"median_us": statistics.median(rounds), "round_us": rounds, "selection_us": statistics.median(rounds)}
    roofs = {"roof_us": roof, "roof_round_us": [roof] * len(rounds)}
    return Result(**{**known, **times, **roofs, "cache": "cold", "timer": "timestamps", **fields})


def total(us, on, missing=0, selection=None):
    """Of a model with four nodes, which are all `case`."""
    ran = {"op": "Op", "nodes": 4 - missing}
    breakdown = {
        "covered": dict.fromkeys(["nodes", "bytes", "flops"], 1 - missing / 4),
        "selection": selection or str(missing),
        "operators": [{**ran, "us": us}],
        "cases": [{**ran, "case": "case"}],
        "uncovered": [{"op": "Rare", "reason": "no such operator", "nodes": missing}] * bool(missing),
    }
    return result("net.onnx", us, on=on, op="model", variant="replay", model=breakdown, gflops=3.0)
