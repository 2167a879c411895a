"""Lists this machine's adapters, loading each Vulkan driver in a process of its own."""

import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from farm.model.adapter import Offer
from farm.model.base import content_hash
from farm.model.errors import FarmError, InputError
from farm.workers.child import Worker

_TIMEOUT_S = 120


def discover(
    icds: Sequence[Path] = (), host: str | None = None, labels: Mapping[str, str] | None = None
) -> list[Offer]:
    """The machine's own adapters, and those of the Vulkan drivers with these ICD files."""
    for icd in icds:
        if not icd.is_file():
            raise InputError(f"{icd}: no such Vulkan driver (ICD) file")
    offers: dict[str, Offer] = {}
    for path in [None, *dict.fromkeys(str(icd.resolve()) for icd in icds)]:
        with Worker() as worker:
            listed = ask_for_offers(worker, host, labels, path, opengl=True)
            found = [_tried_out(worker, offer, position) for position, offer in enumerate(listed)]
        if path and not found:
            raise InputError(f"{path}: this Vulkan driver offers no adapter on this machine")
        for offer in found:
            if path and offer.adapter.id in offers and offers[offer.adapter.id].icd:
                # Two builds of a driver can report the same version.
                unique = f"{offer.adapter.id}-{content_hash(path.encode())[:6]}"
                offer = offer.model_copy(update={"adapter": offer.adapter.model_copy(update={"id": unique})})
            offers[offer.adapter.id] = offer
    return list(offers.values())


def ask_for_offers(
    worker: Worker,
    host: str | None = None,
    labels: Mapping[str, str] | None = None,
    icd: str | None = None,
    *,
    opengl: bool,
) -> list[Offer]:
    """No device is opened. Looking for OpenGL adapters too takes about a second."""
    found = worker.call(
        "offers", _TIMEOUT_S, host=host or socket.gethostname(), labels=dict(labels or {}), icd=icd, opengl=opengl
    )
    return [Offer.model_validate(offer) for offer in found]


def _tried_out(worker: Worker, offer: Offer, position: int) -> Offer:
    """One call for each adapter, so that a driver which crashes costs its own adapter alone."""
    try:
        learnt = {"subgroup_size": worker.call("try_out", _TIMEOUT_S, icd=offer.icd, position=position)}
    except FarmError as error:
        learnt = {"unusable": str(error)}
    return offer.model_copy(update=learnt)
