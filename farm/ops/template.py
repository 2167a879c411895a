"""Renders WGSL templates, remembering where each line came from."""

import traceback
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from farm.ops.blame import KernelError, Mistake, running
from farm.ops.source import Source

_MARK = "\x1e"


class _LineMarks(Extension):
    """Ends each line of template text with its file and line, which survive loops and includes."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data":
                *lines, rest = token.value.split("\n")
                marked = (f"{line}{_MARK}{stream.filename}:{token.lineno + n}\n" for n, line in enumerate(lines))
                token = Token(token.lineno, "data", "".join(marked) + rest)
            yield token


def render(source: Source, shader: str, variables: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """The shader's lines, and the `file:line` of each."""
    where = source.shown(source.find(shader) or shader)
    try:
        with running(where):
            text = _environment(source.blob, source.folder).get_template(shader).render(variables)
    except jinja2.TemplateSyntaxError as error:
        raise KernelError(f"{error.filename}:{error.lineno}: {error.message}") from error
    except jinja2.TemplateNotFound as error:
        raise Mistake(f"{source.shown(f'{source.home}/{error.name}')}: no such shader") from error
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".wgsl")]
        raise KernelError(f"{f'{frames[-1].filename}:{frames[-1].lineno}' if frames else where}: {error}") from error
    parts = [line.split(_MARK) for line in text.removesuffix("\n").split("\n")]
    return [part[0] for part in parts], [part[-1] if len(part) > 1 else where for part in parts]


@lru_cache(maxsize=32)
def _environment(blob: bytes, folder: str | None) -> jinja2.Environment:
    source = Source.from_blob(blob, folder)

    def load(name: str) -> tuple[str, str, None] | None:
        path = source.find(name)
        return (source.files[path].rstrip("\n") + "\n", source.shown(path), None) if path else None

    return jinja2.Environment(
        loader=jinja2.FunctionLoader(load),
        extensions=[_LineMarks],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
