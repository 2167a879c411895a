"""Users' text, made safe to show in a terminal or a log."""

import re

# Control characters, line and paragraph separators, what reorders text, and what cannot be encoded.
_OBEYED = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """On one line, with whatever a terminal would obey spelt out, as in `\\n`."""
    return _OBEYED.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(message: str) -> list[str]:
    """For a message that may have several lines, such as a compiler's. A bar marks those that continue the first."""
    first, *rest = map(printable, message.rstrip("\n").split("\n"))
    return [first, *(f"  | {line}" for line in rest)]
