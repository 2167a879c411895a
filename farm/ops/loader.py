"""Imports an operator from its source."""

import importlib
import importlib.abc
import importlib.machinery
import sys
from types import ModuleType

from farm.model.base import content_hash
from farm.ops.blame import KernelError, blamed_on
from farm.ops.operator import Operator, made
from farm.ops.source import Source

# By the name of the package that they were imported as, and by their source's hash and folder.
_packages: dict[str, list[Operator]] = {}
_loaded: dict[tuple[str, str | None], list[Operator]] = {}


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
