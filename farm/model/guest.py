"""Guests, which are browsers that joined by a link, and the invitations behind those links."""

from datetime import UTC, datetime

from pydantic import AwareDatetime, Field

from farm.model.base import Model

MAX_GUEST_NAME_LENGTH = 40


class NewInvitation(Model):
    expires_in_s: float = Field(default=86400, gt=0, le=366 * 86400)
    max_guests: int = Field(default=10, ge=1, le=1000)


class Invitation(Model):
    id: str
    created_at: AwareDatetime
    expires_at: AwareDatetime
    revoked: bool
    max_guests: int
    # How many have joined by it.
    guests: int

    @property
    def ending(self) -> str | None:
        """Why it lets nobody in any more."""
        return "was revoked" if self.revoked else "has expired" if self.expires_at <= datetime.now(UTC) else None


class IssuedInvitation(Invitation):
    # Given this once. The store has only its hash.
    secret: str


class Guest(Model):
    # The `host` of its adapter. The farm makes it, so it is no other guest's or machine's.
    id: str
    # What the guest typed.
    name: str
    # The one that it last joined by.
    invitation: str
    trusted: bool
    joined_at: AwareDatetime


class GuestList(Model):
    invitations: list[Invitation]
    guests: list[Guest]
