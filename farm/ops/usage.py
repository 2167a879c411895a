"""Which shared files an operator uses. Its hash covers only those, so that editing another leaves it alone.

In doubt a file counts as used: a name that is put together while planning may be any file that ends as it does.
"""

import ast
import gc
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple

from farm.ops.operator import Operator
from farm.ops.source import LIBRARY, Source

_QUOTED = re.compile(r"""["']([^"'\n]*\.wgsl)["']""")
# Where a value is still to be put into a string.
_HOLE = re.compile(r".*(?:\}|%[sd])")


class _Needs(NamedTuple):
    # As (levels up, dotted name). None if they cannot be known.
    imports: list[tuple[int, str]] | None
    strings: list[str]


def narrowed(source: Source, of_family: Operator | None = None) -> Source:
    """A folder with one operator keeps all its own files. A family's are shared."""
    kept = {path for path in source.files if not of_family and not path.startswith(f"{LIBRARY}/")}
    waiting = [f"{source.home}/op.py", *kept]
    if of_family:
        waiting += _shaders_named(source, _strings_in_reach(of_family))
    seen, modules = set(), tuple(path for path in source.files if path.endswith(".py"))
    while waiting:
        if (path := waiting.pop()) in seen:
            continue
        seen.add(path)
        if path.endswith(".wgsl"):
            waiting += _shaders_named(source, _QUOTED.findall(source.files[path]))
            continue
        imports, strings = _needs(source.files[path])
        if imports is None:
            return source
        waiting += [file for level, name in imports for file in _imported(modules, path, level, name)]
        waiting += [] if of_family else _shaders_named(source, strings)
    return replace(source, files={path: text for path, text in source.files.items() if path in seen})


@lru_cache(maxsize=1024)
def _needs(python: str) -> _Needs:
    """By patterns, since parsing every built-in operator would slow each command's start."""
    if "import_module" in python or "__import__" in python:
        return _Needs(None, [])
    imports = []
    for statement in re.findall(r"\bfrom\s*\.[\w. \t]*\bimport\b(?:\s*\([^)]*\)|(?:\\\n|[^\n;])*)", python):
        try:
            [node] = ast.parse(statement).body
        except (SyntaxError, ValueError):
            return _Needs(None, [])
        assert isinstance(node, ast.ImportFrom)
        imports += [(node.level, ".".join(filter(None, [node.module, each.name]))) for each in node.names]
    return _Needs(imports, _QUOTED.findall(python))


@lru_cache(maxsize=4096)
def _imported(modules: tuple[str, ...], importer: str, level: int, name: str) -> list[str]:
    """The files of the module, and of each package above it. A family asks the same for each of its operators."""
    parts = [*importer.split("/")[:-level], *name.split(".")]
    stems = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    wanted = {stem.replace(".", "_") + ending for stem in stems for ending in ("", "/__init__")}
    named = ((path, path.removesuffix(".py").replace(".", "_")) for path in modules)
    return [path for path, own in named if own in wanted or (name.endswith("*") and own.startswith(stems[-1][:-1]))]


def _shaders_named(source: Source, strings: Iterable[str]) -> Iterator[str]:
    for text in strings:
        ending = posixpath.basename(_HOLE.sub("", text))
        exact = source.find(text)
        yield from [exact] if exact else (path for path in source.files if path.endswith(ending))


def _strings_in_reach(operator: Operator) -> set[str]:
    """The names of shaders in its hooks, and in whatever of the folder's Python those refer to."""
    strings, seen, waiting = set(), {}, [operator.hooks.variants, operator.tunables, operator.attrs]
    while waiting:
        if id(thing := waiting.pop()) in seen:
            continue
        # Kept, so that no other object is given its id.
        seen[id(thing)] = thing
        if isinstance(thing, str):
            strings.add(thing)
        elif isinstance(thing, FunctionType):
            if _is_own(thing.__globals__.get("__name__")):
                waiting += _referred_to(thing)
            waiting += [thing.__closure__, thing.__defaults__, thing.__kwdefaults__]
        elif isinstance(thing, ModuleType | type):
            own = _is_own(getattr(thing, "__module__", thing.__name__))
            waiting += [*vars(thing).values(), *getattr(thing, "__bases__", ())] if own else []
        elif isinstance(thing, dict):
            waiting += [*thing, *thing.values()]
        else:
            waiting += gc.get_referents(thing)
    return {text for text in strings if text.endswith(".wgsl")}


def _is_own(module: object) -> bool:
    return isinstance(module, str) and module.startswith("farm_kernels_")


def _referred_to(function: FunctionType) -> Iterator[object]:
    """Its constants and globals. Of a module, only the members whose names it has."""
    codes, names = [function.__code__], set[str]()
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        names |= {*code.co_names}
        yield from (each for each in code.co_consts if not isinstance(each, CodeType))
    spaces = [function.__globals__]
    for space in spaces:
        for value in (space[name] for name in names if name in space):
            if not isinstance(value, ModuleType):
                yield value
            elif _is_own(value.__name__) and not any(vars(value) is each for each in spaces):
                spaces.append(vars(value))
