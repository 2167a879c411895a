"""Terminal output. Markup is off, so that users' text stays text."""

import json
import re
import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def _console(*, stderr: bool) -> Console:
    # A pipe or a log file has no width, and names cut short there could not be searched for.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 240
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


out = _console(stderr=False)
err = _console(stderr=True)


def printable(text: str) -> str:
    """The text without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def table(*columns: str, numeric: tuple[str, ...] = ()) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        made.add_column(name, justify="right" if name in numeric else "left", overflow="fold", no_wrap=name in numeric)
    return made


def print_json(document: Any) -> None:
    print(json.dumps(document, allow_nan=False))


def note(text: str, style: str = "dim") -> None:
    err.print(printable(text), style=style, soft_wrap=True)


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        note(f"warning: {warning}", "yellow")


def format_time(microseconds: float | None) -> str:
    if microseconds is None:
        return ""
    return f"{microseconds:.1f} µs" if microseconds < 1000 else f"{microseconds / 1000:.2f} ms"
