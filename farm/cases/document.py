"""From a file, as people really have it, to JSON data."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from farm.cases.flaws import Location
from farm.model.limits import MAX_FILE_BYTES, MAX_NESTING

DUPLICATE_KEY = "duplicate key; keep one"
_TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep, which is the limit"
# A comment before the document may quote some JSON, so the search for its start steps over them.
_COMMENT = r"(?ms)^[ \t]*+(?://[^\n]*+|/\*.*?(?:\*/|\Z))"
_START = re.compile(_COMMENT + r'|(?P<start>(?:\[\s*+)?\{\s*+["/])')
_TABLE_ROW = re.compile(r"^\|(.*)\|[ \t]*$", re.MULTILINE)
_KEY = re.compile(r'"\s*+:')
_PAGE_SPACES = str.maketrans(dict.fromkeys("\u00a0\u202f", " ") | dict.fromkeys("\u200b\ufeff", ""))


class Unreadable(Exception):
    """The file holds no JSON document. The message says where and why."""


class _Repeating(dict[str, Any]):
    """An object in which some keys came more than once."""

    repeated: list[str]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from error
    if len(content) > MAX_FILE_BYTES:
        raise Unreadable(f"is past the limit of {MAX_FILE_BYTES >> 20} MiB for one file; split it")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line}: is not {error.encoding.upper()} text; save it as UTF-8") from error


def parse(text: str) -> Any:
    """The one JSON document in the text, which may have comments, trailing commas and prose round it."""
    try:
        try:
            # Bare NaN and Infinity become the strings that stand for them.
            return json.loads(text, object_pairs_hook=_object, parse_constant=str)
        except json.JSONDecodeError:
            return _parse_untidy(text)
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except ValueError as error:
        raise Unreadable("has a number with too many digits") from error


def faults(value: Any, location: Location = ()) -> Iterator[tuple[Location, str]]:
    """What a JSON parser lets through: repeated keys, broken text, overflowed numbers and deep nesting."""
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            yield location, "has half of a surrogate pair, which is not text"
    elif isinstance(value, float):
        if math.isinf(value):
            yield location, 'is too large for a number; write "Infinity" if that is meant'
    elif isinstance(value, dict | list):
        if len(location) >= MAX_NESTING:
            raise Unreadable(_TOO_DEEP)
        if isinstance(value, _Repeating):
            yield from (((*location, key), DUPLICATE_KEY) for key in value.repeated)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and not key.isascii():
                yield from faults(key, location)
            if type(item) is not int:
                yield from faults(item, (*location, key))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    if len(plain) == len(pairs):
        return plain
    marked = _Repeating(plain)
    marked.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
    return marked


def _parse_untidy(text: str) -> Any:
    # Every step keeps the line count, so that errors point into the user's file.
    text = text.replace("\r\n", "\n").replace("\r", "\n").translate(_PAGE_SPACES)
    if '"' not in text:
        text = text.replace("“", '"').replace("”", '"')
    text = _TABLE_ROW.sub(r" \1", text)
    start = next((match.start() for match in _START.finditer(text) if match["start"]), None)
    if start is None:
        raise Unreadable('holds no JSON object; a case file looks like {"cases": [...]}, in double quotes')
    if stray := _KEY.search(re.sub(_COMMENT, lambda comment: "\n" * comment[0].count("\n"), text[:start])):
        line = stray.string.count("\n", 0, stray.start()) + 1
        raise Unreadable(f"line {line}: a key comes before the opening brace")
    return _decode(text, start, len(text))


def _decode(text: str, start: int, end: int) -> Any:
    import rapidjson

    class Decoder(rapidjson.Decoder):
        def start_object(self) -> list[tuple[str, Any]]:
            return []

        def end_object(self, pairs: Any) -> dict[str, Any]:
            return _object(pairs)

    # The parser would take a NUL for the end of the text.
    content = text[start:end].replace("\0", "\1")
    try:
        return _named_constants(Decoder(parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)(content))
    except rapidjson.JSONDecodeError as error:
        offset, _, cause = str(error).removeprefix("Parse error at offset ").partition(": ")
        stop = start + len(content.encode()[: int(offset)].decode(errors="ignore"))
    except UnicodeError as error:
        raise Unreadable("has half of a surrogate pair, which is not text") from error
    if "must not be followed" in cause:
        if not _KEY.search(text, stop):
            return _decode(text, start, stop)
        cause = "more JSON follows the end of the document; a file holds one"
    elif stop == end:
        cause = "the file ends before the document does"
    line, column = text.count("\n", 0, stop) + 1, stop - text.rfind("\n", 0, stop)
    raise Unreadable(f"line {line}, column {column}: {cause[0].lower()}{cause[1:].rstrip('.')}")


def _named_constants(value: Any) -> Any:
    """Bare NaN and Infinity become strings, as they do in a clean file."""
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        value.update({key: _named_constants(item) for key, item in value.items()})
    return [_named_constants(item) for item in value] if isinstance(value, list) else value
