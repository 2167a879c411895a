"""Gives each build of one driver version an adapter id of its own.

The first build that a machine sees keeps the plain id, and later ones get a tag. Two builds may never be present
together, so the machine notes which build each id went to.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from farm.model.adapter import TAG_LENGTH, Offer
from farm.model.base import content_hash
from farm.model.paths import home

_NOTES = "driver-builds.txt"


def name_builds(offers: Sequence[Offer]) -> list[Offer]:
    """The offers under their lasting ids. An --icd that names the machine's own build takes that offer's place."""
    owners = _owners()
    named: dict[int, Offer] = {}
    for index in sorted(range(len(offers)), key=lambda index: _seniority(offers[index])):
        offer = offers[index]
        if not offer.icd and not offer.adapter.build:
            named[index] = offer
            continue
        taken = {each.adapter.id for each in named.values() if offer.icd and not _may_replace(offer, each)}
        tag = _tag_for(offer, owners, taken)
        named[index] = offer.model_copy(update={"adapter": offer.adapter.tagged(tag)}) if tag else offer
        if (name := named[index].adapter.id) not in owners:
            owners[name] = _build(offer)
            _note(name, _build(offer))
    return list({named[index].adapter.id: named[index] for index in range(len(offers))}.values())


def is_known(offer: Offer) -> bool:
    """Whether this build has an id already, which no other driver of the machine can then change."""
    return bool(_owned_tags(offer, _owners()))


def _seniority(offer: Offer) -> tuple[bool, float, str]:
    """The machine's own drivers, then the oldest library: a patched build is newer than the one that it patches."""
    made = 0.0
    if offer.icd and offer.library:
        with suppress(OSError):
            made = Path(offer.library).stat().st_mtime
    return bool(offer.icd), made, offer.icd or ""


def _may_replace(offer: Offer, other: Offer) -> bool:
    return not other.icd and other.adapter.build == _build(offer)


def _tag_for(offer: Offer, owners: dict[str, str], taken: set[str]) -> str:
    def name(tag: str) -> str:
        return offer.adapter.tagged(tag).id if tag else offer.adapter.id

    # Two ICD files that name one library are still two adapters, and each keeps its id.
    owned = sorted(_owned_tags(offer, owners), key=lambda tag: tag != _tag_of(offer.icd or ""))
    owned = [tag for tag in owned if name(tag) not in taken]
    return owned[0] if owned else next(tag for tag in _new_tags(offer) if name(tag) not in {*owners, *taken})


def _owned_tags(offer: Offer, owners: dict[str, str]) -> list[str]:
    ids = re.compile(rf"{re.escape(offer.adapter.id)}(?:-(\w{{{TAG_LENGTH}}}))?")
    return [
        match[1] or "" for name, build in owners.items() if build == _build(offer) and (match := ids.fullmatch(name))
    ]


def _new_tags(offer: Offer) -> Iterator[str]:
    yield ""
    # Released versions tagged a second build by the path of its ICD file.
    if offer.icd:
        yield _tag_of(offer.icd)
    yield _build(offer)[:TAG_LENGTH]
    yield from (_tag_of(f"{_build(offer)} {number}") for number in count())


def _tag_of(text: str) -> str:
    return content_hash(text.encode())[:TAG_LENGTH]


def _build(offer: Offer) -> str:
    """Where the library cannot be found, its ICD file stands for it."""
    return offer.adapter.build or _tag_of(offer.icd or "")


def _owners() -> dict[str, str]:
    """Builds by adapter id. Lines are only ever appended, so the first for an id is the one that counts."""
    with suppress(OSError):
        lines = (home() / _NOTES).read_text(encoding="utf-8", errors="replace").splitlines()
        owners: dict[str, str] = {}
        for build, _, name in (line.partition(" ") for line in lines):
            owners.setdefault(name, build)
        return owners
    return {}


def _note(name: str, build: str) -> None:
    # A home that cannot be written can store no run either, and may still list its adapters.
    with suppress(OSError):
        home().mkdir(parents=True, exist_ok=True)
        with (home() / _NOTES).open("a", encoding="utf-8") as notes:
            notes.write(f"{build} {name}\n")
