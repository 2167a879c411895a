"""Pins a failure of an operator's code on a line of the author's own files."""

import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from contextvars import ContextVar

from farm.model.errors import InputError
from farm.ops.operator import Invalid
from farm.ops.plan import Unsupported
from farm.ops.source import Source

# Given the place of an operator's code, it is entered while that code runs.
Watcher = Callable[[str], AbstractContextManager[object]]
_watcher: ContextVar[Watcher] = ContextVar("watcher", default=nullcontext)


class KernelError(InputError):
    """A mistake in an operator's Python or WGSL. The message starts with the file and line."""


class Mistake(Exception):
    """A hook has returned what it should not."""


@contextmanager
def about(hook: object) -> Iterator[None]:
    """Names a hook, or a `file:line`, for `blamed_on` to blame if a failure has no line of the author's code."""
    try:
        yield
    except Exception as error:
        vars(error).setdefault("farm_place", place_of(hook))
        raise


def place_of(hook: object) -> str:
    code = getattr(getattr(hook, "func", hook), "__code__", None)
    own = f"{code.co_filename}:{code.co_firstlineno}" if code else hook if isinstance(hook, str) else ""
    return str(getattr(getattr(hook, "__self__", None), "place", own))


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def running(place: str) -> Iterator[None]:
    """Marks an author's code for the watcher, which sees only the outermost call."""
    with _watcher.get()(place), watching(nullcontext):
        yield


@contextmanager
def blamed_on(source: Source) -> Iterator[None]:
    """Turn an exception in the operator's code into a KernelError at the deepest line of that code."""
    where = source.main_file
    try:
        # An author's print() must not land in a command's JSON. Only the main thread may swap stdout.
        is_main = threading.current_thread() is threading.main_thread()
        with redirect_stdout(sys.stderr) if is_main else nullcontext(), running(where):
            yield
    except (Invalid, Unsupported, InputError, MemoryError):
        raise
    except SyntaxError as error:
        raise KernelError(f"{error.filename}:{error.lineno}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        own_files = {source.shown(path) for path in source.files}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own_files]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else vars(error).get("farm_place") or where
        kind = "" if isinstance(error, Mistake) else f"{type(error).__name__}: "
        raise KernelError(f"{where}: {kind}{error}") from error
