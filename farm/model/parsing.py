"""Reads JSON from outside the farm into a model, and stops at the first problem.

Pydantic builds a tree of all that it is given and collects every error, which takes hundreds of times the size of a
bad document. So it is given a large one in pieces, and nothing is kept until every piece has passed.
"""

import json
import math
import re
from collections.abc import Callable
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

from pydantic import BaseModel, ConfigDict, FailFast, TypeAdapter, ValidationError, ValidationInfo

from farm.model.base import FAIL_FAST
from farm.model.errors import InputError

T = TypeVar("T")
Place = tuple[str | int, ...]
# Makes the value of a part of the document that has passed.
Build = Callable[[], Any]

# The most that pydantic is given at once, except for a single string or number.
PIECE_BYTES = 32 << 10
# Deeper than any model. What is nested further counts as too large for a piece.
_PIECE_DEPTH = 16
_INPUT = {"input": True}

# These find where a value ends. Whether it is well formed is left to pydantic.
_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_SCALAR = _STRING + rb'|[^][{}",:\s]++'
_SPACE = rb"[ \t\r\n]*+"


class NotJson(InputError):
    """The content is cut short, or is not JSON at all."""


def parse_json(kind: type[T], content: bytes) -> T:
    """Raises InputError with the place and cause of the first problem."""
    if len(content) <= PIECE_BYTES:
        return cast(T, _validate(kind, content, ()))
    reader = _Reader(content)
    build = reader.value(kind, ())
    reader.expect(rb"\Z", "the end", ())
    return cast(T, build())


def is_input(info: ValidationInfo) -> bool:
    """Whether a validator runs under `parse_json`. Input has limits that what is stored already may not meet."""
    return info.context is _INPUT


def first_problem(error: ValidationError, place: Place = (), first_index: int = 0) -> str:
    # errors() would make a dictionary for every one of them.
    listing = error.json(include_url=False, include_context=False, include_input=False)
    problem, _ = json.JSONDecoder().raw_decode(listing, 1)
    inner = problem["loc"]
    if inner and first_index:
        inner[0] += first_index
    return _at((*place, *inner), problem["msg"].removeprefix("Value error, "))


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._position = 0

    def value(self, kind: Any, place: Place) -> Build:
        self._take(_SPACE)
        start = self._position
        if self._take(_SCALAR) or self._take(_container(), PIECE_BYTES):
            build = partial(self._piece, kind, slice(start, self._position), place)
            build()
            return build
        opening = self.expect(rb"[\[{]", "a value", place)
        bare = _bare(kind)
        if opening == b"{" and _is_model(bare):
            return self._model(bare, place)
        if get_origin(bare) in ((dict,) if opening == b"{" else (list, tuple)):
            return self._collection(bare, place, _max_length(kind))
        _validate(kind, b"{}" if opening == b"{" else b"[]", place)
        raise InputError(_at(place, "is too large"))

    def expect(self, pattern: bytes, wanted: str, place: Place) -> bytes:
        self._take(_SPACE)
        if found := self._take(pattern):
            return found[0]
        raise NotJson(_at(place, f"Invalid JSON: expected {wanted} at byte {self._position + 1}"))

    def _model(self, kind: type[BaseModel], place: Place) -> Build:
        fields: dict[str, Build] = {}
        closed = bool(self._take(_SPACE + rb"\}"))
        while not closed:
            name = self._key(str, place)
            if name in fields or name not in kind.model_fields:
                cause = "is given twice" if name in fields else "Extra inputs are not permitted"
                raise InputError(_at((*place, name), cause))
            fields[name] = self.value(_field_type(kind, name), (*place, name))
            closed = self.expect(rb"[,}]", "`,` or `}`", place) == b"}"
        for name, field in kind.model_fields.items():
            if field.is_required() and name not in fields:
                raise InputError(_at((*place, name), "Field required"))

        def build() -> BaseModel:
            try:
                return kind.model_validate({name: each() for name, each in fields.items()}, context=_INPUT)
            except ValidationError as error:
                raise InputError(first_problem(error, place)) from None

        return build

    def _collection(self, kind: Any, place: Place, max_length: float) -> Build:
        """Items are taken as many at a time as fit a piece, and one by one where they do not."""
        keyed, arguments = get_origin(kind) is dict, get_args(kind)
        brackets, closing = (b"{%b}", rb"\}") if keyed else (b"[%b]", rb"\]")
        batch = kind if keyed else Annotated[kind, FAIL_FAST]
        parts: list[Build] = []
        count = 0
        closed = bool(self._take(_SPACE + closing))
        while not closed:
            start = self._position
            if self._take(_items(), PIECE_BYTES):
                span = slice(start, self._position - 1)
                parts.append(partial(self._piece, batch, span, place, brackets, 0 if keyed else count))
                count += len(parts[-1]())
            else:
                key = self._key(arguments[0], place) if keyed else count
                parts.append(partial(_alone, key, self.value(arguments[keyed], (*place, key))))
                count += 1
                closed = self.expect(b",|" + closing, "`,` or a closing bracket", place) != b","
            if count > max_length:
                raise InputError(_at(place, f"should have at most {max_length} items"))
        if keyed:
            return lambda: {key: value for part in parts for key, value in part().items()}
        return lambda: [item for part in parts for item in part()]

    def _key(self, kind: Any, place: Place) -> str:
        quoted = self.expect(_STRING, "a key", place)
        if len(quoted) > PIECE_BYTES:
            raise InputError(_at(place, "has a key that is too long"))
        key: str = self._piece(kind, slice(self._position - len(quoted), self._position), place)
        self.expect(b":", "`:`", place)
        return key

    def _piece(self, kind: Any, span: slice, place: Place, brackets: bytes = b"%b", first_index: int = 0) -> Any:
        offset = span.start - brackets.index(b"%")
        return _validate(kind, brackets % self._content[span], place, first_index, offset)

    def _take(self, pattern: bytes, at_most: int | None = None) -> re.Match[bytes] | None:
        end = self._position + at_most if at_most else len(self._content)
        if found := re.compile(pattern, re.DOTALL).match(self._content, self._position, end):
            self._position = found.end()
        return found


@cache
def _container(depth: int = _PIECE_DEPTH) -> bytes:
    inner = b"|" + _container(depth - 1) if depth else b""
    return rb'[\[{](?:[^][{}"]++|%b%b)*+[]}]' % (_STRING, inner)


@cache
def _items() -> bytes:
    """One or more items of a list or an object, each with the comma after it."""
    return rb'(?:%b(?:[^][{}",]++|%b|%b)++,)++' % (_SPACE, _STRING, _container())


def _alone(key: str | int, item: Build) -> Any:
    return {key: item()} if isinstance(key, str) else [item()]


def _validate(kind: Any, piece: bytes, place: Place, first_index: int = 0, offset: int = 0) -> Any:
    try:
        return _adapter(kind).validate_json(piece, context=_INPUT)
    except ValidationError as error:
        problem = first_problem(error, place, first_index)
    if syntax := re.fullmatch(r"(.*Invalid JSON: .*) at line (\d+) column (\d+)", problem):
        # Pydantic counts lines within the piece.
        lines = re.match(rb"(?:[^\n]*+\n){0,%d}+" % (int(syntax[2]) - 1), piece)
        raise NotJson(f"{syntax[1]} at byte {offset + (lines.end() if lines else 0) + int(syntax[3])}")
    raise InputError(problem)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=None if _is_model(kind) else ConfigDict(allow_inf_nan=False))


@cache
def _field_type(kind: type[BaseModel], name: str) -> Any:
    field = kind.model_fields[name]
    constraints = [FAIL_FAST if isinstance(each, FailFast) else each for each in field.metadata]
    return Annotated[field.annotation, *constraints] if constraints else field.annotation


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _bare(kind: Any) -> Any:
    """The type without `| None`, and without its constraints, which the model that holds it applies."""
    inner = [each for each in get_args(kind) if each is not NoneType]
    if get_origin(kind) is Annotated or (get_origin(kind) in (Union, UnionType) and len(inner) == 1):
        return _bare(inner[0])
    return kind


def _max_length(kind: Any) -> float:
    return min((getattr(each, "max_length", math.inf) for each in getattr(kind, "__metadata__", ())), default=math.inf)


def _at(place: Place, cause: str) -> str:
    where = ".".join(str(step)[:80] for step in place)
    return f"{where}: {cause[:500]}" if where else cause[:500]
