"""Which adapters a submission runs on, and which jobs each gets."""

import re
from collections.abc import Sequence

from farm.engine.winners import untuned_jobs, with_winners
from farm.model.adapter import Adapter, Offer
from farm.model.defaults import RUNTIMES
from farm.model.errors import FarmError
from farm.model.filters import matches
from farm.model.job import Job, Submission
from farm.store.database import Store
from farm.store.guests import trust_in

_MODERN_BACKENDS = ("Vulkan", "Metal", "D3D12")


def assign(store: Store, submission: Submission, offers: Sequence[Offer]) -> list[tuple[Adapter, list[Job]]]:
    if submission.schedule:
        is_trusted = trust_in(store)
        offers = [offer for offer in offers if is_trusted(offer.adapter)]
    adapters = [offer.adapter for offer in choose_offers(offers, submission.adapters, submission.runtimes)]
    work = []
    for adapter in adapters:
        jobs = _share(submission.jobs, adapter, adapters) if submission.shard else submission.jobs
        if submission.jobs[0].kind == "tune":
            jobs = untuned_jobs(store, adapter, jobs)
        elif submission.tuned:
            jobs = with_winners(store, adapter, jobs)
        work.append((adapter, jobs))
    return work


def matching_offers(offers: Sequence[Offer], selectors: Sequence[str], runtimes: Sequence[str] = ()) -> list[Offer]:
    """Every adapter that a selector matches, usable or not. With no selector: all of them."""
    if not offers:
        raise FarmError("no adapter is available; `farm doctor` says why")
    for runtime in runtimes:
        if not any(offer.adapter.runtime == runtime for offer in offers):
            raise FarmError(f"no adapter has the runtime {runtime!r}; `serve` and `join` offer one with --runtime")
    offers = [offer for offer in offers if not runtimes or offer.adapter.runtime in runtimes]
    for selector in selectors:
        if not any(matches(offer.adapter, selector) for offer in offers):
            available = ", ".join(offer.adapter.id for offer in offers)
            raise FarmError(f"no adapter matches {selector!r}; there are: {available}")
    return [offer for offer in offers if not selectors or any(matches(offer.adapter, each) for each in selectors)]


def choose_offers(offers: Sequence[Offer], selectors: Sequence[str], runtimes: Sequence[str] = ()) -> list[Offer]:
    """Every usable adapter that a selector matches. With none: each card once for each runtime that is named."""
    matching = matching_offers(offers, selectors, runtimes)
    # No selector is like one that matches everything.
    for selector in selectors or ["*"]:
        _require_usable([offer for offer in matching if matches(offer.adapter, selector)])
    for runtime in runtimes:
        _require_usable([offer for offer in matching if offer.adapter.runtime == runtime], runtime)
    usable = [offer for offer in matching if not offer.unusable]
    if selectors:
        return usable
    groups = [[offer for offer in usable if offer.adapter.runtime == runtime] for runtime in runtimes] or [usable]
    chosen = {offer.adapter.id for group in groups for offer in _each_card_once(group)}
    return [offer for offer in usable if offer.adapter.id in chosen]


def runtimes_to_start(selectors: Sequence[str], runtimes: Sequence[str]) -> Sequence[str]:
    """With no head, a runtime has adapters only if it is looked for. A selector, a short name or an id may name one."""
    forms = rf"(?:runtime=| under |/(?=\w+-\w+/))({'|'.join(RUNTIMES)})\b"
    named = [match[1] if (match := re.search(forms, each.lower())) else RUNTIMES[0] for each in selectors]
    return runtimes or list(dict.fromkeys(named)) or RUNTIMES[:1]


def _each_card_once(offers: Sequence[Offer]) -> list[Offer]:
    """Software counts only where there is no hardware. Guests come on top, and take nobody's place."""
    own = [offer for offer in offers if not offer.adapter.guest]
    pool = [offer for offer in own if not offer.adapter.software] or own
    pool += [offer for offer in offers if offer.adapter.guest]
    best: dict[str, Adapter] = {}
    for offer in sorted(pool, key=preference):
        best.setdefault(offer.adapter.card, offer.adapter)
    # A driver that was offered by name is there to be compared.
    return [
        offer
        for offer in pool
        if best[offer.adapter.card] == offer.adapter
        or (offer.icd and best[offer.adapter.card].runtime == offer.adapter.runtime)
    ]


def preference(offer: Offer) -> tuple[bool, ...]:
    """Sorts the best first: hardware, discrete, wgpu, a modern back end, its own driver, Vulkan."""
    adapter = offer.adapter
    old = adapter.backend not in _MODERN_BACKENDS
    return (
        adapter.software,
        not offer.discrete,
        adapter.runtime != RUNTIMES[0],
        old,
        bool(offer.icd),
        adapter.backend != "Vulkan",
    )


def _require_usable(offers: Sequence[Offer], runtime: str = "") -> None:
    if not offers:
        raise FarmError(f"no adapter of the runtime {runtime!r} matches --adapter")
    if all(offer.unusable for offer in offers):
        raise FarmError("; ".join(f"{offer.adapter.id} is unusable: {offer.unusable}" for offer in offers))


def _share(jobs: Sequence[Job], adapter: Adapter, adapters: Sequence[Adapter]) -> list[Job]:
    """This adapter's part of the cases. A case's configurations stay together, so that they compete on one card."""

    def model(each: Adapter) -> tuple[str, ...]:
        # A browser hides too much for a guest to be known as the same as any other adapter.
        if each.guest:
            return (each.id,)
        return each.vendor, each.device, each.driver, each.build or "", each.backend, each.runtime

    identical = sorted(each.id for each in adapters if model(each) == model(adapter))
    cases = list(dict.fromkeys((job.op, job.case) for job in jobs))
    mine = set(cases[identical.index(adapter.id) :: len(identical)])
    return [job for job in jobs if (job.op, job.case) in mine]
