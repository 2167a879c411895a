"""Lists this machine's adapters, loading each Vulkan driver in a process of its own."""

import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from farm.model.adapter import Offer
from farm.model.base import content_hash
from farm.model.errors import FarmError, InputError
from farm.workers.child import Child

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
        with Child() as child:
            listed = child.call(
                _offers, host or socket.gethostname(), dict(labels or {}), path, True, timeout_s=_TIMEOUT_S
            )
            found = [_tried_out(child, offer, position) for position, offer in enumerate(listed)]
        if path and not found:
            raise InputError(f"{path}: this Vulkan driver offers no adapter on this machine")
        for offer in found:
            if path and offer.adapter.id in offers and offers[offer.adapter.id].icd:
                # Two builds of a driver can report the same version.
                unique = f"{offer.adapter.id}-{content_hash(path.encode())[:6]}"
                offer = offer.model_copy(update={"adapter": offer.adapter.model_copy(update={"id": unique})})
            offers[offer.adapter.id] = offer
    return list(offers.values())


def quick_offers(child: Child, icd: Path | None) -> list[Offer]:
    """No device is opened, and OpenGL is left out, since looking for it takes about a second."""
    return child.call(
        _offers, socket.gethostname(), {}, str(icd.resolve()) if icd else None, False, timeout_s=_TIMEOUT_S
    )


def _tried_out(child: Child, offer: Offer, position: int) -> Offer:
    """One call for each adapter, so that a driver which crashes costs its own adapter alone."""
    try:
        size = child.call(_subgroup_size, offer.icd, position, timeout_s=_TIMEOUT_S)
    except FarmError as error:
        return offer.model_copy(update={"unusable": str(error)})
    return offer.model_copy(update={"subgroup_size": size})


def _offers(host: str, labels: dict[str, str], icd: str | None, opengl: bool) -> list[Offer]:
    # Imported here, because only the child may load a driver.
    from farm.runtimes.choice import start_runtime

    return start_runtime(icd, opengl).offers(host, labels)


def _subgroup_size(icd: str | None, position: int) -> int | None:
    """Opens a device on one of all the adapters."""
    from farm.runtimes.choice import start_runtime

    runtime = start_runtime(icd, True)
    offer = runtime.offers("here", {})[position]
    device = runtime.open(offer)
    return device.subgroup_size() if offer.capabilities.subgroups else None
