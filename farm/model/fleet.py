"""What a coordinator knows of its machines and its runs."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from farm.model.adapter import Offer
from farm.model.base import Items, Model
from farm.model.run import UNFINISHED, Run

Health = Literal["up", "quarantined", "unusable", "offline"]


class Machine(Model):
    """A machine's heartbeat."""

    name: str = Field(min_length=1, max_length=255)
    # Random for each `farm join` process, which tells two machines of one name apart.
    instance: str
    # The id of its Ray node, which is new each time it joins.
    node: str = Field(pattern=r"^[0-9a-f]{56}$")
    offers: Items[Offer]

    @model_validator(mode="after")
    def _offers_are_its_own(self) -> Self:
        if any(offer.adapter.host != self.name for offer in self.offers):
            raise ValueError("a machine can offer only its own adapters")
        return self


class AdapterHealth(Model):
    offer: Offer
    state: Health
    reason: str | None = None
    last_seen: AwareDatetime

    @classmethod
    def online(cls, offer: Offer, quarantine: str | None = None) -> Self:
        state: Health = "unusable" if offer.unusable else "quarantined" if quarantine else "up"
        return cls(offer=offer, state=state, reason=offer.unusable or quarantine, last_seen=datetime.now(UTC))


class Progress(Model):
    run: Run
    done: int
    total: int
    # What the run is waiting for, or why it stopped short.
    notes: list[str] = []

    @property
    def ended(self) -> bool:
        return self.run.state not in UNFINISHED
