"""What the guest's page and the head tell each other as text. farm/runtimes/web/js/guest.js is the other end."""

from typing import Annotated, Self

from pydantic import AfterValidator, AwareDatetime, Field

from farm.model.base import Model
from farm.model.guest import MAX_GUEST_NAME_LENGTH
from farm.model.result import Result, Status
from farm.runtimes.web.description import Description
from farm.runtimes.web.guest import plain_text

# The page's only text after its hello. It shows that the page still runs: a frozen tab would answer a ping.
ALIVE = "alive"
# From the head: the worker has changed, so the page lets go of its device and all that is on it.
RESET = '{"reset":true}'

# The codes with which the head closes the link. After any other, the page tries again by itself.
DISMISSED = 4000
OUTDATED = 4001
TRY_AGAIN = 4002

# The codes with which the page closes it, and why the guest is then offline.
DEPARTURES = {
    1001: "its tab was closed",
    4100: "its tab was closed",
    4101: "its tab is hidden",
    4102: "its tab was frozen",
    4103: "it pressed Stop",
    4104: "its GPU has changed or gone",
}


def _readable(name: str) -> str:
    if not plain_text(name):
        raise ValueError("it is empty")
    return plain_text(name)


class Credentials(Model):
    # From the link's fragment.
    secret: str = Field(max_length=200)
    # Made by the browser, and kept there.
    key: str = Field(pattern=r"^[0-9a-f]{32}$")


class Terms(Model):
    expires_at: AwareDatetime


class Hello(Credentials):
    name: Annotated[str, Field(max_length=MAX_GUEST_NAME_LENGTH), AfterValidator(_readable)]
    # Of the page's scripts, which a tab that outlasts an upgrade of the head has to load again.
    scripts: str = Field(max_length=32)
    adapter: Description


class ShownResult(Model):
    op: str
    case: str
    status: Status
    reason: str | None
    median_us: float | None
    gbps: float | None

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(**result.model_dump(include=set(cls.model_fields)))


class GuestProgress(Model):
    """Sent twice a second, which also shows the page that the head is there."""

    guest: str
    done: int
    left: int
    # Newest first, and only when they have changed.
    results: list[ShownResult] | None
