"""The error in what a process printed before it died."""

import re

_MAX_LINES, _MAX_CHARACTERS = 8, 600
# Python's and Rust's stacks, and a complaint that Mesa makes on every start without a desktop.
_NOISE = re.compile(
    r"^(Traceback \(most recent call last\)|stack backtrace):\n([ \t].*\n)*|^note: .*RUST_BACKTRACE.*|^.*XDG_RUNTIME.*",
    re.MULTILINE,
)
_ERROR = re.compile(r"error|exception|panicked|assert|fatal|abort", re.IGNORECASE)


def last_words(log: str) -> str:
    """On one line. It starts with the error's first line, since what follows is often only a consequence."""
    lines = [line.strip() for line in _NOISE.sub("", log).splitlines() if line.strip()]
    first = next((number for number, line in enumerate(lines) if _ERROR.search(line)), max(0, len(lines) - 3))
    return " ".join(lines[first : first + _MAX_LINES])[:_MAX_CHARACTERS]
