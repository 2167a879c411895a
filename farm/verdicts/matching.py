"""Which adapter of the base stands for which adapter of the new results."""

from collections.abc import Callable, Hashable, Iterable

from farm.model.adapter import Adapter

# From the surest likeness to the loosest. A host's software drivers share a card, so the vendor is tried first.
_LIKENESSES: tuple[Callable[[Adapter], Hashable], ...] = (
    lambda adapter: adapter.id,
    lambda adapter: adapter.lineage,
    lambda adapter: (adapter.card, adapter.runtime, adapter.backend),
)


def match_adapters(base: Iterable[Adapter], new: Iterable[Adapter]) -> dict[str, str]:
    """Base ids by new id. An adapter that could stand for several others is left unmatched."""
    old, fresh = ({adapter.id: adapter for adapter in side} for side in (base, new))
    if len(old) == len(fresh) == 1:
        return dict(zip(fresh, old, strict=True))
    matches: dict[str, str] = {}
    for likeness in _LIKENESSES:
        before, after = _grouped(old.values(), likeness), _grouped(fresh.values(), likeness)
        for key, ids in after.items():
            if len(ids) == len(before.get(key, ())) == 1:
                matches[ids[0]] = before[key][0]
                del fresh[ids[0]], old[before[key][0]]
    return matches


def same_lineage(base: Adapter, new: Adapter) -> bool:
    """Whether they are one adapter, or one before and after an update of its driver."""
    return any(likeness(base) == likeness(new) for likeness in _LIKENESSES[:2])


def _grouped(adapters: Iterable[Adapter], likeness: Callable[[Adapter], Hashable]) -> dict[Hashable, list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for adapter in adapters:
        groups.setdefault(likeness(adapter), []).append(adapter.id)
    return groups
