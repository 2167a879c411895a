"""Writes out the loops that a template marks with `@unroll`.

wgpu adds a counter to every loop to prove that it ends, and NVIDIA's driver then keeps the loop. Its loads wait for
one another, and the arrays that it indexes leave the registers, which makes a kernel several times slower.
"""

import re
from collections.abc import Sequence

from farm.ops.blame import KernelError
from farm.ops.wgsl.comments import without_comments
from farm.ops.wgsl.constants import Constants, Unreadable
from farm.ops.wgsl.declarations import declarations_in, local_names, names_in

MOST_TURNS = 1024
_ATTRIBUTE = re.compile(r"@unroll\b")
_HEADER = re.compile(
    r"\s*for\s*\(\s*var\s+(?P<name>\w+)\s*=(?P<start>[^;]+);\s*(?P=name)\s*<(?![=<])(?P<end>[^;]+);"
    r"\s*(?P=name)\s*\+\+\s*\)\s*\{"
)
_SIGNED = re.compile(r"\d+i?")
_FORM = "`for (var n = FIRST; n < END; n++) { … }`"


def unrolled(lines: list[str], origins: list[str], constants: Sequence[str]) -> tuple[list[str], list[str]]:
    """The new lines, and the `file:line` of each. `constants` are declarations that the lines may rely on."""
    text = "\n".join(lines) + "\n"
    if "@unroll" not in text:
        return lines, origins
    unroller = _Unroller(text, origins, constants)
    written, own_origins = unroller.written_out(0, len(text))
    return written.split("\n")[:-1], own_origins


class _Unroller:
    def __init__(self, text: str, origins: list[str], constants: Sequence[str]) -> None:
        self._text, self._code, self._origins = text, without_comments(text), origins
        self._constants = Constants(declarations_in("\n".join([self._code, *constants])), {})

    def written_out(self, start: int, stop: int) -> tuple[str, list[str]]:
        """A stretch of the text, and the origin of each line that ends in it."""
        if not (found := _ATTRIBUTE.search(self._code, start, stop)):
            return self._verbatim(start, stop)
        where, header = self._origins[self._line_of(found.start())], _HEADER.match(self._code, found.end())
        if not header or (end := self._closing(header.end())) is None:
            raise KernelError(f"{where}: @unroll must be followed by {_FORM}")
        counter = header["name"]
        changes = rf"(?<![\w.]){counter}\s*[-+*]?(=(?!=)|\+\+|--)"
        if re.search(rf"\b(break|continue)\b|{changes}", self._code[header.end() : end]):
            raise KernelError(f"{where}: a loop with @unroll cannot hold `break` or `continue`, or change its counter")
        try:
            turns = self._turns(header)
        except Unreadable as error:
            raise KernelError(f"{where}: @unroll needs constant bounds, and {error}") from None
        if len(turns) > MOST_TURNS:
            raise KernelError(f"{where}: @unroll takes at most {MOST_TURNS} turns, not {len(turns)}")
        suffix = "i" if _SIGNED.fullmatch(header["start"].strip()) else "u"
        before, body = self._verbatim(start, found.start()), self.written_out(header.end(), end)
        after = self.written_out(end + 1, stop)
        copies = " ".join(f"{{ let {counter} = {turn}{suffix};{body[0]}}}" for turn in turns)
        return before[0] + copies + after[0], before[1] + body[1] * len(turns) + after[1]

    def _turns(self, header: re.Match[str]) -> range:
        """Raises Unreadable. A name of the function's own hides the module's constant of that name."""
        function = re.split(r"\bfn\b", self._code[: header.start()])[-1]
        if own := local_names(function) & names_in(f"{header['start']} {header['end']}"):
            raise Unreadable(f"`{min(own)}` is declared inside the function")
        return range(self._constants.integer(header["start"]), self._constants.integer(header["end"]))

    def _verbatim(self, start: int, stop: int) -> tuple[str, list[str]]:
        return self._text[start:stop], self._origins[self._line_of(start) : self._line_of(stop)]

    def _line_of(self, position: int) -> int:
        return self._text.count("\n", 0, position)

    def _closing(self, start: int) -> int | None:
        depth = 1
        for bracket in re.compile(r"[{}]").finditer(self._code, start):
            if not (depth := depth + (1 if bracket[0] == "{" else -1)):
                return bracket.start()
        return None
