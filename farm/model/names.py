"""Short names for adapters, which say no more than it takes to tell them apart."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from farm.model.adapter import Adapter

# What a reader assumes of a card that names no back end. A guest's browser does not tell its own.
_USUAL_BACKENDS = ("Vulkan", "Metal", "WebGPU")
_ASIDE = re.compile(r"\((R|TM)\)| \((?:[^()]|\([^()]*\))*\)|/PCIe/SSE2| (Device|driver)\b")


def short_names(adapters: Iterable[Adapter]) -> dict[str, str]:
    """By adapter id, and all distinct. A name depends on which other adapters it stands among."""
    by_id = {adapter.id: adapter for adapter in adapters}
    backends = defaultdict(set)
    for adapter in by_id.values():
        backends[_device(adapter)].add(adapter.backend)
    names = {key: _first_name(adapter, backends[_device(adapter)]) for key, adapter in by_id.items()}
    for detail in _DETAILS:
        for alike in _sharing_a_name(names):
            details = {key: detail(by_id[key]) for key in alike}
            if len(set(details.values())) > 1:
                names.update({key: f"{names[key]}, {words}" for key, words in details.items() if words})
    while clashes := _sharing_a_name(names):
        names.update({key: key for alike in clashes for key in alike})
    return names


def as_ids(selectors: Iterable[str], adapters: Iterable[Adapter]) -> list[str]:
    """With an id for each that is a short name among these adapters. As a glob, it might match others' devices too."""
    ids = {name: key for key, name in short_names(adapters).items()}
    return [ids.get(selector, selector) for selector in selectors]


def goes_by(adapter: Adapter, name: str) -> bool:
    """Whether this is its short name among some other adapters, or the name of its side in a ranking."""
    name = name.removesuffix(" (software)").removesuffix(" (GPU and software)")
    library = f"{adapter.distinct_driver}, library {adapter.build}"
    sides = map(adapter.with_runtime, (adapter.vendor, adapter.backend, adapter.distinct_driver, library))
    if name in (adapter.runtime, *sides):
        return True
    details = {words for detail in _DETAILS for words in (detail(adapter) or "").split(", ") if words}
    firsts = (_first_name(adapter, backends) for backends in (set(), set(_USUAL_BACKENDS)))
    return any(
        name == first or (name.startswith(f"{first}, ") and details.issuperset(name[len(first) + 2 :].split(", ")))
        for first in firsts
    )


def _first_name(adapter: Adapter, backends_of_device: set[str]) -> str:
    name = _device(adapter)
    if adapter.backend not in _USUAL_BACKENDS or len(backends_of_device - {"WebGPU"}) > 1:
        name += f" ({adapter.backend})"
    name = adapter.with_runtime(name)
    return f"{name} on {adapter.guest}" if adapter.guest else name


def _device(adapter: Adapter) -> str:
    return _ASIDE.sub("", adapter.device).strip() or adapter.vendor or adapter.id


def _driver(adapter: Adapter) -> str:
    """Without the first word of the device, which many drivers repeat."""
    first_word = _device(adapter).split(" ")[0]
    return _ASIDE.sub("", adapter.distinct_driver).removeprefix(f"{first_word} ")


def _place(adapter: Adapter) -> str:
    """A card's name ends in its PCI address or its number."""
    return f"card {adapter.card.rpartition('/')[2].rpartition('-')[2]}"


def _sharing_a_name(names: dict[str, str]) -> list[list[str]]:
    keys = defaultdict(list)
    for key, name in names.items():
        keys[name].append(key)
    return [alike for alike in keys.values() if len(alike) > 1]


# Each is added in turn to those names that are still alike, if it differs among them.
_DETAILS: tuple[Callable[[Adapter], str | None], ...] = (
    _driver,
    lambda adapter: f"host {adapter.host}",
    _place,
    lambda adapter: adapter.build and f"library {adapter.build}",
    lambda adapter: adapter.distinct_driver,
)
