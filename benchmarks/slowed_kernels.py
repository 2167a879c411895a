"""Writes a --kernels folder in which chosen cases really do more work on the GPU, and calibrates how much."""

import statistics
from collections.abc import Callable, Mapping
from pathlib import Path

from farm.cases.selection import Selected
from farm.model.request import Request
from farm.ops import Problem
from farm.ops.folders import family_files, find_sources
from farm.ops.loader import load_operator
from farm.ops.problem import pose

_CALIBRATION_STEPS = 7
_CLOSE_ENOUGH = 0.005
# The first guess.
_SPINS_PER_US = 60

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

def _slowed(op, variant):
    from dataclasses import replace
    from farm import ops

    def planner(problem, gpu, tunables):
        key = op + repr(sorted([*problem.inputs.items(), *problem.attrs.items()], key=repr))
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


def _slow_all():
    from farm.ops.operator import made

    for each in made.get():
        each.hooks.variants.update({{name: _slowed(each.name, own) for name, own in each.hooks.variants.items()}})


_slow_all()
"""


def write_slowed(folder: Path, cases: list[Selected], spins: Mapping[str, int]) -> Path:
    """`spins` is by case name."""
    sources, files, by_problem = find_sources(), dict[str, str](), {}
    for op, case, _ in cases:
        source = sources[op]
        by_problem[_key(op, pose(load_operator(source), case))] = spins.get(case.name)
        files |= {**source.files, **{f"{source.home}/{name}": text for name, text in family_files(op).items()}}
    for name, text in files.items():
        if name.endswith("/op.py"):
            text += _PYTHON.format(spins=by_problem)
        elif name.endswith(".wgsl") and "fn main(" in text:
            text = text.replace("fn main(", "fn unslowed(") + _WGSL
        files[name] = text
    return write_files(folder, files)


def write_files(folder: Path, files: Mapping[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _key(op: str, problem: Problem) -> str:
    """As `_PYTHON` computes it. Sorted, because a case reaches the worker with its fields in another order."""
    return op + repr(sorted([*problem.inputs.items(), *problem.attrs.items()], key=repr))


def request_for(cases: list[Selected], kernels: Path) -> Request:
    names = [each.case.name for each in cases]
    return Request(suite="smoke", ops=sorted({each.op for each in cases}), cases=names, kernels=kernels)


def calibrate(
    slowdowns: Callable[[Path], Mapping[str, float]],
    folder: Path,
    cases: list[Selected],
    times: Mapping[str, float],
    target: float,
) -> Path:
    """A folder whose cases take `target` times their usual `times`, as nearly as a few runs can make them.

    `slowdowns` measures a folder, and gives each case's time over its usual one.
    """
    spins = {name: max(1, round(time * (target - 1) * _SPINS_PER_US)) for name, time in times.items()}
    measured: dict[str, dict[int, list[float]]] = {name: {} for name in spins}
    for _ in range(_CALIBRATION_STEPS):
        found = slowdowns(write_slowed(folder, cases, spins))
        for name, count in spins.items():
            if name not in found:
                raise SystemExit(f"the slowed {name} was not timed")
            measured[name].setdefault(count, []).append(found[name])
        tried = {name: {count: statistics.mean(own) for count, own in each.items()} for name, each in measured.items()}
        print("calibrating:", ", ".join(f"{n} spins {tried[name][n]:.3f}" for name, n in spins.items()), flush=True)
        if all(abs(tried[name][count] - target) <= _CLOSE_ENOUGH for name, count in spins.items()):
            break
        for name, count in spins.items():
            if abs(tried[name][count] - target) > _CLOSE_ENOUGH:
                spins[name] = _next_guess([(0, 1.0), *tried[name].items()], target)
    for name, ratios in tried.items():
        if max(ratios.values()) < (1 + target) / 2:
            raise SystemExit(f"no number of spins slowed {name}")
        miss, spins[name] = min((abs(ratio - target), count) for count, ratio in ratios.items())
        print(f"{name}: {spins[name]} spins, {miss:.1%} from the target", flush=True)
    return write_slowed(folder, cases, spins)


def _next_guess(tried: list[tuple[int, float]], target: float) -> int:
    """Between the nearest tries on either side. Short spins hide behind the real work, so the curve has a knee."""
    below = max(point for point in tried if point[1] < target)
    above = min((point for point in tried if point[1] >= target), default=None)
    if above is None:
        return round(below[0] * min(4.0, 1.05 * (target - 1) / max(below[1] - 1, 1e-3))) + 1
    share = statistics.median([0.2, (target - below[1]) / (above[1] - below[1]), 0.9])
    return max(1, round(below[0] + share * (above[0] - below[0])))
