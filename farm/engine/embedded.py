"""A coordinator for this machine alone, which lasts for one command."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from farm.engine.assignment import choose_offers, preference
from farm.engine.coordinator import Coordinator, StartActor
from farm.engine.policy import Policy
from farm.model.adapter import Offer
from farm.model.fleet import Machine
from farm.store.database import Store
from farm.workers.actor import open_measurer
from farm.workers.child import Child
from farm.workers.child_link import ChildLink
from farm.workers.discovery import discover, quick_offers
from farm.workers.ray.link import RayLink
from farm.workers.ray.node import NodeSpec, RayNode

# Somebody is waiting at the terminal, and there is no other machine that might come back.
POLICY = Policy(wait_s=30, first_probe_s=2)

_NO_NODE = "0" * 56


@contextmanager
def through_ray(
    store: Store, icds: Sequence[Path], check: Callable[[list[Offer]], object]
) -> Iterator[tuple[Coordinator, RayNode]]:
    """With every adapter of this machine. `check` may refuse them without waiting for Ray."""
    # Ray starts in the background while the adapters are found.
    with RayNode(NodeSpec()) as node:
        offers = discover(icds)
        check(offers)
        with node.connected(), _coordinator(store, RayLink, node.info.id, offers) as coordinator:
            yield coordinator, node


@contextmanager
def in_child(store: Store, offer: Offer, child: Child) -> Iterator[Coordinator]:
    """With one adapter, whose worker is this child."""
    with tempfile.TemporaryDirectory(prefix="farm-", ignore_cleanup_errors=True) as folder:

        def start_actor(_: str, offer: Offer) -> ChildLink:
            return ChildLink(child, Path(folder), offer, open_measurer)

        with _coordinator(store, start_actor, _NO_NODE, [offer]) as coordinator:
            yield coordinator


def best_offer(child: Child, selectors: Sequence[str], icds: Sequence[Path] = ()) -> Offer:
    """The best adapter that the selectors match, among those of `icds` if any is given. The child can then open it."""
    offers = [] if selectors or len(icds) > 1 else quick_offers(child, icds[0] if icds else None)
    # The quick look leaves out OpenGL, which matters only if it may be the one way to a real card.
    may_have_card = not icds and (sys.platform != "linux" or any(Path("/dev/dri").glob("renderD*")))
    if not offers or (may_have_card and all(offer.adapter.software for offer in offers)):
        child.close()
        offers = [offer for offer in discover(icds) if offer.icd or not icds]
    return min(choose_offers(offers, selectors), key=preference)


@contextmanager
def _coordinator(store: Store, start_actor: StartActor, node: str, offers: list[Offer]) -> Iterator[Coordinator]:
    with Coordinator(store, POLICY, start_actor, head=False) as coordinator:
        if offers:
            machine = Machine(name=offers[0].adapter.host, instance="embedded", node=node, offers=offers)
            coordinator.fleet.admit(machine, local=True)
        yield coordinator
