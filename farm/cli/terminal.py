"""All that commands print for people passes through here, where users' text is made to stay text."""

import json
import logging
import os
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from rich.console import Console

from farm.cli.table import Table, wrapped
from farm.model.printable import printable, printable_lines

_out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

WIDER_SHOWS_MORE = "A wider window, or a pipe, shows more beside each row."


class LogFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(printable_lines(super().format(record)))


def width() -> int:
    """A pipe or a file has none unless COLUMNS gives it, so that each row stays one line there."""
    return _out.width if sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdigit() else sys.maxsize


def say(text: str = "", style: str | None = None) -> None:
    _print(_out, wrapped(printable(text), width()), style)


def say_unbroken(text: str) -> None:
    """For what is copied whole, such as a command or a link."""
    _print(_out, [printable(text)], None)


def say_message(message: str, style: str | None = None) -> None:
    """For text that may rightly have several lines, such as the reason for a failure."""
    _print(_out, _message_lines(message, width()), style)


def note(message: str, style: str | None = "dim") -> None:
    """On stderr."""
    _print(err, _message_lines(message, err.width if sys.stderr.isatty() else sys.maxsize), style)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"warning: {warning}", "yellow")


def show_table(table: Table) -> bool:
    """Returns whether any note had to be shortened."""
    lines = table.lines(width())
    for line in lines:
        _print(_out, [line.text], line.style)
    return any(line.shortened for line in lines)


def print_json(document: Any) -> None:
    print(json.dumps(document, allow_nan=False))


def format_time(microseconds: float | None) -> str:
    if microseconds is None:
        return ""
    return f"{microseconds:.1f} µs" if microseconds < 1000 else f"{microseconds / 1000:.2f} ms"


def format_moment(moment: datetime) -> str:
    """In local time."""
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def with_side(name: str, side: str | None) -> str:
    """`side` is set in an `ab` run."""
    return f"{name} [{side}]" if side else name


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _message_lines(message: str, columns: int) -> list[str]:
    return [part for line in printable_lines(message) for part in wrapped(line, columns)]


def _print(console: Console, lines: list[str], style: str | None) -> None:
    console.out("\n".join(lines), style=style, highlight=False)
