"""Plans the operators that normalise each line of a tensor by that line's own statistics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from farm import ops

from .._lib.builtin.layout import broadcast_axes
from .._lib.builtin.mailbox import Mailbox, patience_on
from .._lib.builtin.sizing import power_of_two_above, power_of_two_below
from .._lib.builtin.tensors import Access, dispatch, reads, views, writes

TUNABLES = {
    "WORKGROUP_SIZE": [256, 128, 64],
    "VECTORS_PER_THREAD": [0, 1, 2, 4, 8],
    # A line that would need more, even in the largest workgroup, is split into parts.
    "MOST_VECTORS_PER_THREAD": [8, 4, 13],
}
# From so many elements on, the GPU is full, and a thread takes more of them to share the cost of its folds.
_MEDIUM, _LARGE = 1 << 19, 1 << 22
# So many threads side by side read whole sectors of memory.
_SIDE_BY_SIDE = 8
# Up to so many vectors, a thread has registers for their scales and biases too.
_MOST_STEPS_WITH_WEIGHTS = 2
# A row's workgroups wait for one another, so they must all run at once.
_MOST_WAITING = 256
# In vectors.
_LONG_ROW = 3072


@dataclass(frozen=True)
class Lines:
    """`x` as lines of `length` elements that lie `inner` apart."""

    length: int
    inner: int
    outputs: Mapping[str, ops.Tensor]
    # For line.wgsl: the `rule`, and what that needs.
    constants: Mapping[str, Any]

    @property
    def count(self) -> int:
        return self.outputs["y"].size // self.length

    @property
    def columns(self) -> bool:
        return self.inner > 1

    @property
    def aligned(self) -> bool:
        return (self.inner if self.columns else self.length) % 4 == 0

    @property
    def vectors(self) -> int:
        """Along a line."""
        return self.length if self.columns else ops.ceil_div(self.length, 4)


class Teams(NamedTuple):
    threads: int
    size: int
    # How far apart a team's threads are. Those between them hold neighbouring columns.
    stride: int
    steps: int
    parts: int


def add_variants(op: ops.Operator, lines_of: Callable[[ops.Problem], Lines]) -> None:
    @op.variant
    def registers(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        lines, most = lines_of(problem), tunables["MOST_VECTORS_PER_THREAD"]
        teams = _teams(lines, tunables, gpu.max_workgroup_size, most)
        ops.require(teams.parts == 1, "a line does not fit a workgroup's registers")
        ops.require(gpu.software or lines.columns or lines.vectors <= _LONG_ROW, "such long rows are quicker in parts")
        return ops.Plan([_pass("whole_lines.wgsl", problem, gpu, lines, teams, _results(problem, lines))])

    @op.variant
    def posting(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        lines, patience = lines_of(problem), patience_on(gpu, tunables)
        teams = _posting_teams(lines, tunables)
        ops.require(not lines.columns and teams.parts > 1, "it is for rows that are cut into parts")
        ops.require(teams.parts <= min(teams.size, _MOST_WAITING), "a row has too many parts")
        mailbox = Mailbox(lines.count * teams.parts, 1, 2, patience)
        step = _pass("post_parts.wgsl", problem, gpu, lines, teams, _results(problem, lines), **mailbox.options)
        return ops.Plan([step], state=mailbox.state)

    @op.variant
    def parts(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        lines = lines_of(problem)
        teams = _teams(lines, tunables, tunables["WORKGROUP_SIZE"], _wanted_steps(lines, tunables))
        measures = ops.Tensor("float32", (lines.count, teams.parts, 2))
        first = {"measures": writes("measures", measures, aligned=False)}
        second = {"measures": reads("measures", measures, aligned=False), **_results(problem, lines)}
        passes = [
            _pass("measure_parts.wgsl", problem, gpu, lines, teams, first),
            _pass("finish_parts.wgsl", problem, gpu, lines, teams, second),
        ]
        return ops.Plan(passes, {"measures": measures})


def _wanted_steps(lines: Lines, tunables: ops.Tunables) -> int:
    y = lines.outputs["y"]
    # Columns fold four values at once, and float16 brings half the bytes with each load.
    costly = lines.columns or (y.dtype == "float16" and y.size >= _LARGE)
    return int(tunables["VECTORS_PER_THREAD"] or (2 if y.size < _MEDIUM else 8 if costly else 4))


def _posting_teams(lines: Lines, tunables: ops.Tunables) -> Teams:
    """Small workgroups keep a full GPU busy while some of them wait."""
    size = lines.outputs["y"].size
    threads = max(1, tunables["WORKGROUP_SIZE"] // (1 if size < _MEDIUM else 2))
    # Each thread collects one part at most.
    least = ops.ceil_div(lines.vectors, threads * threads)
    wanted = 1 if size < _MEDIUM else 4 if size < _LARGE // 2 else 8
    steps = tunables["VECTORS_PER_THREAD"] or min(8, max(least, wanted))
    return _teams(lines, {**tunables, "WORKGROUP_SIZE": threads, "VECTORS_PER_THREAD": steps}, threads, steps)


def _teams(lines: Lines, tunables: ops.Tunables, most_threads: int, most_steps: int) -> Teams:
    most_threads, threads = power_of_two_below(most_threads), power_of_two_below(tunables["WORKGROUP_SIZE"])
    size = power_of_two_above(ops.ceil_div(lines.vectors, min(most_steps, _wanted_steps(lines, tunables))))
    if lines.columns:
        across = power_of_two_above(ops.ceil_div(lines.inner, 4))
        stride = min(across, most_threads, tunables["COLUMN_THREADS"] or max(_SIDE_BY_SIDE, threads // size))
    else:
        side_by_side = _SIDE_BY_SIDE if lines.aligned else 2 * _SIDE_BY_SIDE
        size, stride = max(size, min(side_by_side, power_of_two_below(lines.vectors))), 1
    size = min(size, most_threads // stride)
    parts = ops.ceil_div(lines.vectors, size * most_steps)
    return Teams(max(threads, size * stride), size, stride, ops.ceil_div(lines.vectors, size * parts), parts)


def _results(problem: ops.Problem, lines: Lines) -> dict[str, Access]:
    """What results.wgsl reads and writes."""
    weights = {name: tensor for name, tensor in problem.inputs.items() if name != "x"}
    asked = {name: tensor for name, tensor in lines.outputs.items() if name == "y" or name in problem}
    return {
        **{name: views(name, each, broadcast_axes(each.shape, problem["x"].shape)) for name, each in weights.items()},
        **{name: writes(name, each, aligned=name == "y" and lines.aligned) for name, each in asked.items()},
    }


def _pass(
    shader: str,
    problem: ops.Problem,
    gpu: ops.Capabilities,
    lines: Lines,
    teams: Teams,
    tensors: Mapping[str, Access],
    **options: Any,
) -> ops.Dispatch:
    lines_per_group = teams.threads // teams.size * (4 if lines.columns else 1)
    return dispatch(
        shader,
        gpu,
        {"x": reads("x", problem["x"], aligned=lines.aligned), **tensors},
        groups=ops.ceil_div(lines.count, lines_per_group) * teams.parts,
        threads=teams.threads,
        shuffles=gpu.subgroups and teams.size > 1,
        LINES=lines.count,
        LENGTH=lines.length,
        INNER=lines.inner,
        COLUMNS=lines.columns,
        ALIGNED=lines.aligned,
        HALF=problem["x"].dtype == "float16",
        TEAM=teams.size,
        TEAM_STRIDE=teams.stride,
        STEPS=teams.steps,
        PARTS=teams.parts,
        EARLY_WEIGHTS=teams.steps <= _MOST_STEPS_WITH_WEIGHTS,
        **lines.constants,
        **options,
    )
