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
from farm.ops.operator import Invalid, Operator, made
from farm.ops.plan import Unsupported
from farm.ops.source import Source

# Given the place of an operator's code, it is entered while that code runs.
Watcher = Callable[[str], AbstractContextManager[object]]
_watcher: ContextVar[Watcher] = ContextVar("watcher", default=nullcontext)
# By the name of the package that they were imported as, and by their source's hash and folder.
_packages: dict[str, list[Operator]] = {}
_loaded: dict[tuple[str, str | None], list[Operator]] = {}


class KernelError(InputError):
    """A mistake in an operator's Python or WGSL. The message starts with the file and line."""


class Mistake(Exception):
    """A hook has returned what it should not."""


def load_operator(source: Source) -> Operator:
    operators = load_operators(source)
    operator = operators[0] if len(operators) == 1 else next((o for o in operators if o.name == source.name), None)
    if operator is None:
        raise KernelError(f"{source.main_file}: must define `op = Operator(...)`")
    hooks = operator.hooks
    for decorator, present in (("shapes", hooks.shapes), ("reference", hooks.reference), ("variant", hooks.variants)):
        if not present:
            raise KernelError(f"{source.main_file}: {operator.name} needs a function marked @op.{decorator}")
    return operator


def load_operators(source: Source) -> list[Operator]:
    """What its op.py defines: all the operators that it gives variants, or else `op` alone."""
    if (key := (source.hash, source.folder)) not in _loaded:
        _loaded[key] = _imported(source)
    return _loaded[key]


def _imported(source: Source) -> list[Operator]:
    python = {path: text for path, text in source.files.items() if path.endswith(".py")}
    # The operators of a family differ only in their shaders, and so share one import.
    package = "farm_kernels_" + content_hash(repr((sorted(python.items()), source.home, source.folder)).encode())
    if package not in _packages:
        sys.meta_path.append(importer := _SourceImporter(package, source))
        token = made.set([])
        try:
            with blamed_on(source):
                module = importlib.import_module(f"{package}.{source.home.replace('.', '_')}.op")
            family, only = [each for each in made.get() if each.hooks.variants], getattr(module, "op", None)
        except BaseException:
            sys.meta_path.remove(importer)
            raise
        finally:
            made.reset(token)
        _packages[package] = [only] if isinstance(only, Operator) and len(family) < 2 else family
    return _packages[package]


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
