"""A plan: scratch buffers and ordered dispatches, as plain data."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from farm.model.tensor import Tensor


class Unsupported(Exception):
    """This variant cannot run this problem on this adapter. The message says why."""


def require(condition: object, reason: str) -> None:
    """Leave the problem to the next variant unless the condition holds."""
    if not condition:
        raise Unsupported(reason)


@dataclass(frozen=True)
class Binding:
    buffer: str
    name: str
    element: str | None
    writable: bool


def read(buffer: str, element: str | None = None, *, name: str | None = None) -> Binding:
    """Bind an input, output or scratch buffer as a read-only array of `element` (default: its own type)."""
    return Binding(buffer, name or buffer, element, writable=False)


def write(buffer: str, element: str | None = None, *, name: str | None = None) -> Binding:
    """Bind an output or scratch buffer as a read-write array of `element` (default: its own type)."""
    return Binding(buffer, name or buffer, element, writable=True)


@dataclass(frozen=True)
class Dispatch:
    shader: str
    bindings: Sequence[Binding]
    groups: int
    threads: int
    constants: Mapping[str, Any]
    # The author's `file:line`.
    place: str = field(default="", compare=False)


def dispatch(shader: str, bindings: Sequence[Binding], *, groups: int, threads: int, **constants: Any) -> Dispatch:
    """Call the shader's `fn main(group: u32, thread: u32)` in `groups` workgroups of `threads` threads.

    Constants are template variables. Those that are numbers or booleans are WGSL constants too.
    """
    return Dispatch(shader, bindings, int(groups), int(threads), constants, caller())


@dataclass(frozen=True)
class ModuleDispatch:
    shader: str
    entry: str | None
    grid: int | Sequence[int]
    bind: Mapping[str, str]
    uniforms: Mapping[str, Any]
    overrides: Mapping[str, Any]
    place: str = field(default="", compare=False)


def launch(
    shader: str,
    *,
    entry: str | None = None,
    grid: int | Sequence[int],
    bind: Mapping[str, str],
    uniforms: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> ModuleDispatch:
    """Run a whole WGSL module as it is written, in a `grid` of workgroups with up to three sides.

    `bind` gives a buffer's name for each of the shader's storage variables, and `uniforms` a value for each uniform
    one: for a struct, a dictionary in which a field that is left out is zero. `entry` is needed only among several.
    """
    return ModuleDispatch(shader, entry, grid, dict(bind), dict(uniforms or {}), dict(overrides or {}), caller())


def caller() -> str:
    """The `file:line` that called the function which calls this."""
    frame = sys._getframe(2)
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


@dataclass(frozen=True)
class Plan:
    """Dispatches run in order, and each sees what the earlier ones wrote.

    `scratch` holds garbage at every launch. `state` is zero when it is created, and the plan must leave it
    fit for the next launch, which may have other inputs. Work that it keeps there earns no shorter time.
    """

    dispatches: Sequence[Dispatch | ModuleDispatch]
    scratch: Mapping[str, Tensor] = field(default_factory=dict)
    state: Mapping[str, Tensor] = field(default_factory=dict)


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)
