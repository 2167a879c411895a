"""Checks the tunables of a case file against its operator's."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any

from farm.cases.flaws import Flaw
from farm.model.case import Case, TunableSpace
from farm.model.spelling import suggestion
from farm.ops.loader import load_operator
from farm.ops.operator import Operator
from farm.ops.source import Source


def tunables_of(source: Source) -> set[str]:
    """Those that an operator declares, and all names that it may read from a case file without declaring them."""
    operator = load_operator(source)
    python = "\n".join(text for path, text in source.files.items() if path.endswith(".py"))
    names = {*operator.tunables, *re.findall(r"""(?:\[|\.get\()\s*["'](\w+)["']""", python)}
    codes = [variant.__code__ for variant in operator.hooks.variants.values() if isinstance(variant, FunctionType)]
    for given in {code.co_varnames[2] for code in codes if code.co_argcount > 2}:
        # They may go to the shaders as they are.
        if re.search(rf"(\*\*|overrides\s*=)\s*{given}\b(?!\s*[.\[])", python):
            names.update(re.findall(r"\w+", "\n".join(source.files.values())))
    return names


def check_file_tunables(
    operator: Operator, known: Container[str], space: TunableSpace, cases: Sequence[Case]
) -> Iterator[Flaw]:
    """With one warning for all that are not `known`."""
    flaws = list(check_tunables(operator, space, "tunableSpace"))
    for case in cases:
        pinned = {name: [value] for name, value in case.tunables.items()}
        for values, group in ((pinned, "tunables"), (case.tunable_space, "tunableSpace")):
            flaws += [replace(flaw, case=case.name) for flaw in check_tunables(operator, values, group)]
    yield from (flaw for flaw in flaws if not flaw.warning)
    unknown = {flaw.field.partition(".")[2]: flaw for flaw in reversed(flaws) if flaw.warning}
    unknown = {name: flaw for name, flaw in unknown.items() if name not in known}
    if len(unknown) > 1:
        own = ", ".join(operator.tunables) or "none"
        cause = f"unknown to {operator.name}, and not tried: {', '.join(sorted(unknown))}; it has {own}"
        yield Flaw("tunables", cause, warning=True)
    else:
        yield from unknown.values()


def check_tunables(operator: Operator, values: Mapping[str, Sequence[Any]], group: str) -> Iterator[Flaw]:
    for name, tried in values.items():
        field = f"{group}.{name}"
        if name not in operator.tunables:
            yield Flaw(field, f"unknown to {operator.name}; {suggestion(name, operator.tunables)}", warning=True)
            continue
        usual = operator.tunables[name]
        kinds = {type(value) for value in usual}
        # A size is never negative, and is 0 only where the operator gives 0 a meaning.
        sizes = all(type(value) is int and value >= 0 for value in usual)
        for value in tried:
            if type(value) not in kinds or (sizes and value <= 0 and value not in usual):
                yield Flaw(field, f"{value!r} does not fit; {operator.name} takes values like {list(usual)}")
