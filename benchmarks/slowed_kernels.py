"""Writes a --kernels folder in which chosen cases really do more work on the GPU, and calibrates how much."""

import statistics
from collections.abc import Mapping
from pathlib import Path

from farm.analysis.compare import compare_sides
from farm.cases.selection import Selected
from farm.model.job import Settings
from farm.ops import Problem
from farm.ops.loader import load_operator
from farm.ops.problem import pose
from farm.ops.source import find_sources
from farm.runs.local import run_locally
from farm.runs.request import Request, prepare_ab
from farm.store.database import Store
from farm.store.results import load_results

_CALIBRATION_STEPS = 7
_CLOSE_ENOUGH = 0.005

# Appended to a shader: after its own work, one thread of each of the last few workgroups computes a chain of hashes.
_WGSL = """
fn main(group: u32, thread: u32) {
    unslowed(group, thread);
{% if SPINS is defined %}
    if thread == 0u && group + SPINNERS >= GROUPS {
        var state = group;
        for (var spin = 0u; spin < SPINS; spin++) { state = (state ^ (state >> 15u)) * 747796405u + 1u; }
        spun[0] = state;
    }
{% endif %}
}
"""

# Appended to an op.py: gives the last dispatch of the chosen problems its spins.
_PYTHON = """

def _slowed(variant):
    from dataclasses import replace
    from farm import ops

    def planner(problem, gpu, tunables):
        key = repr(sorted([*problem.inputs.items(), *problem.attrs.items()], key=repr))
        plan, spins = variant(problem, gpu, tunables), {spins!r}.get(key)
        if not spins:
            return plan
        *earlier, last = plan.dispatches
        # llvmpipe ends an invocation's loops after 65,535 turns.
        spinners = min(last.groups, ops.ceil_div(spins, 20_000))
        constants = {{**last.constants, "SPINS": min(spins // spinners, 20_000), "SPINNERS": spinners}}
        last = replace(last, bindings=[*last.bindings, ops.write("spun")], constants=constants)
        scratch = {{**plan.scratch, "spun": ops.Tensor("uint32", (1,))}}
        return replace(plan, dispatches=[*earlier, last], scratch=scratch)

    return planner


op.hooks.variants.update({{name: _slowed(variant) for name, variant in op.hooks.variants.items()}})
"""


def write_slowed(folder: Path, cases: list[Selected], spins: Mapping[str, int]) -> Path:
    """`spins` is by case name. With none, the folder is a plain copy of the cases' operators."""
    sources = find_sources()
    for op in {selected.op for selected in cases}:
        operator = load_operator(sources[op])
        own = {_key(pose(operator, each.case)): spins.get(each.case.name) for each in cases if each.op == op}
        for name, text in sources[op].files.items():
            if spins and name == f"{op}/op.py":
                text += _PYTHON.format(spins=own)
            elif spins and "fn main(" in text:
                text = text.replace("fn main(", "fn unslowed(") + _WGSL
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
    return folder


def _key(problem: Problem) -> str:
    """As `_PYTHON` computes it. Sorted, because a case reaches the worker with its fields in another order."""
    return repr(sorted([*problem.inputs.items(), *problem.attrs.items()], key=repr))


def request_for(cases: list[Selected], settings: Settings, kernels: Path | None = None) -> Request:
    names = [each.case.name for each in cases]
    return Request(
        suite="smoke", ops=sorted({each.op for each in cases}), cases=names, kernels=kernels, settings=settings
    )


def calibrate(store: Store, folder: Path, cases: list[Selected], times: Mapping[str, float], target: float) -> Path:
    """A folder whose cases take `target` times as long as the built-in ones, as nearly as `ab` runs can tell."""
    plain = write_slowed(folder / "plain", cases, {})
    # A spin takes a few nanoseconds.
    spins = {name: max(1, round(time * (target - 1) * 200)) for name, time in times.items()}
    tried: dict[str, list[tuple[int, float]]] = {name: [(0, 1.0)] for name in spins}
    # No change is small enough to be `same`, so sampling goes on until the change is clear.
    request = request_for(cases, Settings(min_effect=0.001, budget_s=0.3))
    for _ in range(_CALIBRATION_STEPS):
        run = run_locally(store, prepare_ab(request, plain, write_slowed(folder / "slowed", cases, spins)))
        for each in compare_sides(load_results(store, run.run)):
            if each.ratio is None:
                raise SystemExit(f"the slowed {each.op} {each.case} was not timed: {each.reason}")
            tried[each.case].append((spins[each.case], each.ratio))
        print("calibrating:", ", ".join(f"{own[-1][0]} spins {own[-1][1]:.3f}" for own in tried.values()), flush=True)
        unsettled = [name for name, own in tried.items() if abs(own[-1][1] - target) > _CLOSE_ENOUGH]
        if not unsettled:
            break
        spins |= {name: _next_guess(tried[name], target) for name in unsettled}
    for name, own in tried.items():
        if all(ratio < (1 + target) / 2 for _, ratio in own):
            raise SystemExit(f"no number of spins slowed {name}")
    return write_slowed(folder / "slowed", cases, spins)


def _next_guess(tried: list[tuple[int, float]], target: float) -> int:
    """Between the nearest tries on either side. Short spins hide behind the real work, so the curve has a knee."""
    below = max(point for point in tried if point[1] < target)
    above = min((point for point in tried if point[1] >= target), default=None)
    if above is None:
        return round(below[0] * min(4.0, 1.05 * (target - 1) / max(below[1] - 1, 1e-3))) + 1
    share = statistics.median([0.2, (target - below[1]) / (above[1] - below[1]), 0.9])
    return max(1, round(below[0] + share * (above[0] - below[0])))
