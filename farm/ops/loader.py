"""Imports an operator from its source, and pins its mistakes on its own files."""

import importlib
import importlib.abc
import importlib.machinery
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from contextvars import ContextVar
from types import ModuleType

from farm.model.base import content_hash
from farm.model.errors import InputError
from farm.ops.operator import Invalid, Operator
from farm.ops.plan import Unsupported
from farm.ops.source import Source

# Given the place of an operator's code, it is entered while that code runs.
Watcher = Callable[[str], AbstractContextManager[object]]
_watcher: ContextVar[Watcher] = ContextVar("watcher", default=nullcontext)


class KernelError(InputError):
    """A mistake in an operator's Python or WGSL. The message starts with the file and line."""


def load_operator(source: Source) -> Operator:
    package = "farm_kernels_" + content_hash(f"{source.hash}{source.folder}".encode())
    if package not in sys.modules:
        sys.meta_path.append(_SourceImporter(package, source))
    with blamed_on(source):
        operator = getattr(importlib.import_module(f"{package}.{source.name.replace('.', '_')}.op"), "op", None)
    where = source.main_file
    if not isinstance(operator, Operator):
        raise KernelError(f"{where}: must define `op = Operator(...)`")
    hooks = operator.hooks
    for decorator, present in (("shapes", hooks.shapes), ("reference", hooks.reference), ("variant", hooks.variants)):
        if not present:
            raise KernelError(f"{where}: needs a function marked @op.{decorator}")
    return operator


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
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else where
        raise KernelError(f"{where}: {type(error).__name__}: {error}") from error


class _SourceImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves a Source as a package, so that its modules can import one another and `.._lib`."""

    def __init__(self, package: str, source: Source) -> None:
        self._source = source
        self._modules: dict[str, str] = {}
        self._packages = {package}
        for path in source.files:
            if path.endswith(".py"):
                parts = [package, *path.removesuffix(".py").replace(".", "_").split("/")]
                self._modules[".".join(parts).removesuffix(".__init__")] = path
                self._packages.update(".".join(parts[:end]) for end in range(1, len(parts)))

    def find_spec(self, fullname: str, *_: object, **__: object) -> importlib.machinery.ModuleSpec | None:
        if fullname not in self._modules and fullname not in self._packages:
            return None
        return importlib.machinery.ModuleSpec(fullname, self, is_package=fullname in self._packages)

    def exec_module(self, module: ModuleType) -> None:
        if path := self._modules.get(module.__name__):
            exec(compile(self._source.files[path], self._source.shown(path), "exec"), module.__dict__)
