"""Runs what needs an operator's Python in a child process, with a deadline for each call into that Python."""

import faulthandler
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from farm.model.errors import InputError
from farm.model.job import Settings
from farm.model.request import from_options
from farm.workers.child import Child
from farm.workers.faults import Died

T = TypeVar("T")

# A shorter --timeout is meant for jobs, and would not let an operator import a library.
_SHORTEST_DEADLINE_S = 2
# For the farm's own part, such as reading a large case file.
_OWN_WORK_S = 900
_ENTERING = "\x1eentering "
_ENTRIES = re.compile(f"{_ENTERING}(.*)\n")
_DUMP = re.compile(r"^(Timeout \(|(Fatal Python error|Windows fatal exception): )", re.MULTILINE)
_FRAME = re.compile(r'^  File "(.+)", line (\d+) in ', re.MULTILINE)


def isolated(
    function: Callable[..., T],
    *arguments: Any,
    timeout_s: float | None = None,
    child: Child | None = None,
    reword: Callable[[str], str] = str,
) -> T:
    """A hang or a crash of an operator is an InputError that names its file. Its output goes to stderr, reworded."""
    settings = from_options(Settings, {"timeout_s": timeout_s}, "--{}".format)
    deadline_s = max(settings.timeout_s, _SHORTEST_DEADLINE_S)
    process = child or Child()
    with nullcontext() if child else process:
        try:
            answer: T = process.call(_watched, deadline_s, function, arguments, timeout_s=deadline_s + _OWN_WORK_S)
            return answer
        except Died as death:
            raise _blame(death, process.last_output, deadline_s) from None
        finally:
            sys.stderr.write(reword(_ENTRIES.sub("", _DUMP.split(process.last_output)[0])))


def _watched(deadline_s: float, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    from farm.ops.blame import watching

    latest = None

    @contextmanager
    def deadline(place: str) -> Iterator[None]:
        nonlocal latest
        if place != latest:
            print(f"{_ENTERING}{(latest := place)}", file=sys.stderr)
        # This needs no cooperation: it also ends code that holds the interpreter's lock.
        faulthandler.dump_traceback_later(deadline_s, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    faulthandler.enable()
    try:
        with watching(deadline):
            return function(*arguments)
    finally:
        faulthandler.disable()


def _blame(death: Died, output: str, deadline_s: float) -> Exception:
    entered = _ENTRIES.findall(output)
    if not entered or "Traceback (most recent call last)" in output:
        return Died(f"the operators could not be read: {death}")
    libraries = ("<", str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
    lines = [f"{file}:{line}" for file, line in _FRAME.findall(output) if not file.startswith(libraries)]
    place = lines[0] if lines else entered[-1]
    if (dump := _DUMP.search(output)) and dump[0].startswith("Timeout"):
        return InputError(f"{place}: was still running after {deadline_s:g} s, and was stopped")
    return InputError(f"{place}: crashed: {str(death).partition(':')[0]}")
