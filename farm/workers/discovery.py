"""Lists this machine's adapters, loading each Vulkan driver in a process of its own."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from farm.model.adapter import Offer
from farm.model.defaults import RUNTIMES
from farm.model.errors import FarmError, InputError
from farm.runtimes.builds import is_known, name_builds
from farm.runtimes.web.installation import require_runtimes
from farm.workers.child import Child

_TIMEOUT_S = 120


def discover(
    icds: Sequence[Path] = (),
    host: str | None = None,
    labels: Mapping[str, str] | None = None,
    runtimes: Sequence[str] = (),
) -> list[Offer]:
    """Under each runtime: the machine's own adapters, and those of the Vulkan drivers with these ICD files."""
    offers, runtimes = [], require_runtimes(runtimes)
    for path in [None, *dict.fromkeys(map(_icd_path, icds))]:
        with Child() as child:
            for runtime in runtimes:
                listed = _listed(child, path, runtime, host, labels, opengl=True)
                offers += [offer if offer.unusable else _tried_out(child, offer) for offer in listed]
    return name_builds(offers)


def quick_offers(child: Child, icd: Path | None, runtime: str = RUNTIMES[0]) -> list[Offer]:
    """Those of one ICD file, or else the machine's own, with the ids that `discover` gives.

    No device is opened, and OpenGL is left out, since looking for it takes about a second.
    """
    path = _icd_path(icd) if icd else None
    require_runtimes([runtime])
    offers = _listed(child, path, runtime)
    if path and not all(map(is_known, offers)):
        # The machine's own build has the first claim to a version's id. If its drivers are broken, it has none.
        with suppress(FarmError), Child() as other:
            offers = [*_listed(other, None, runtime), *offers]
    return [offer for offer in name_builds(offers) if offer.icd == path]


def _icd_path(icd: Path) -> str:
    if not icd.is_file():
        raise InputError(f"{icd}: no such Vulkan driver (ICD) file")
    return str(icd.resolve())


def _listed(
    child: Child,
    icd: str | None,
    runtime: str,
    host: str | None = None,
    labels: Mapping[str, str] | None = None,
    *,
    opengl: bool = False,
) -> list[Offer]:
    offers = child.call(
        _offers, host or socket.gethostname(), dict(labels or {}), icd, opengl, runtime, timeout_s=_TIMEOUT_S
    )
    if icd and not offers:
        raise InputError(f"{icd}: this Vulkan driver offers no adapter on this machine")
    return offers


def _tried_out(child: Child, offer: Offer) -> Offer:
    """One call for each adapter, so that a driver which crashes costs its own adapter alone."""
    try:
        size = child.call(_subgroup_size, offer, timeout_s=_TIMEOUT_S)
    except FarmError as error:
        return offer.model_copy(update={"unusable": str(error)})
    return offer.model_copy(update={"subgroup_size": size})


def _offers(host: str, labels: dict[str, str], icd: str | None, opengl: bool, runtime: str) -> list[Offer]:
    # Imported here, because only the child may load a driver.
    from farm.runtimes.choice import start_runtime

    return start_runtime(icd, opengl, runtime).offers(host, labels)


def _subgroup_size(offer: Offer) -> int | None:
    """Opens a device even where there are no subgroups, to learn that it can."""
    from farm.runtimes.choice import start_runtime
    from farm.runtimes.subgroups import subgroup_size

    with closing(start_runtime(offer.icd, True, offer.adapter.runtime).open(offer)) as device:
        return subgroup_size(device) if offer.capabilities.subgroups else None
