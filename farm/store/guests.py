"""Invitations, the guests that came by them, and which of those the owner trusts."""

import hashlib
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any

from farm.model.adapter import Adapter, slug
from farm.model.errors import InputError
from farm.model.guest import Guest, Invitation, IssuedInvitation, NewInvitation
from farm.model.moments import moment_at
from farm.model.result import Result
from farm.store.database import Store


def add_invitation(store: Store, new: NewInvitation) -> IssuedInvitation:
    name, secret, now = secrets.token_hex(4), secrets.token_hex(16), time.time()
    row = [name, _hashed(secret), now, now + new.expires_in_s, new.max_guests]
    store.query("INSERT INTO invitations VALUES (?, ?, ?, ?, 0, ?)", row)
    return IssuedInvitation(**dict(find_invitation(store, name)), secret=secret)


def list_invitations(store: Store) -> list[Invitation]:
    return _invitations(store, "1")


def find_invitation(store: Store, name: str) -> Invitation:
    if found := _invitations(store, "id = ?", [name]):
        return found[0]
    raise InputError(f"there is no invitation {name!r}; `farm guests list` lists them")


def revoke_invitation(store: Store, name: str) -> None:
    store.query("UPDATE invitations SET revoked = 1 WHERE id = ?", [find_invitation(store, name).id])


def invitation_for(store: Store, secret: str, key: str) -> Invitation:
    """The one that lets this browser in. The errors are for the guest to read."""
    found = _invitations(store, "secret_hash = ?", [_hashed(secret)])
    if not found:
        raise InputError("this link is not an invitation to this farm")
    [invitation] = found
    if invitation.ending:
        raise InputError(f"the invitation {invitation.ending}")
    is_back = _guests(store, "key_hash = ? AND invitation = ?", [_hashed(key), invitation.id])
    if not is_back and invitation.guests >= invitation.max_guests:
        raise InputError("the invitation has been used by as many guests as it allows")
    return invitation


def admit_guest(store: Store, secret: str, key: str, name: str) -> Guest:
    """A browser that has been here before keeps its id and its trust, whatever its name or invitation."""
    new_id = "-".join(filter(None, ["guest", slug(name)[:20].strip("-"), secrets.token_hex(3)]))
    with store.transaction():
        store.query(
            "INSERT INTO guests VALUES (?, ?, ?, ?, 0, ?)"
            " ON CONFLICT (key_hash) DO UPDATE SET name = excluded.name, invitation = excluded.invitation",
            [new_id, _hashed(key), name, invitation_for(store, secret, key).id, time.time()],
        )
        return _guests(store, "key_hash = ?", [_hashed(key)])[0]


def list_guests(store: Store) -> list[Guest]:
    return _guests(store, "1")


def is_guest(store: Store, guest_id: str) -> bool:
    return bool(_guests(store, "id = ?", [guest_id]))


def find_guest(store: Store, reference: str) -> Guest:
    """By its id or its adapter's. Not by its name, which anyone may take."""
    if found := _guests(store, "id = ?", [reference.partition("/")[0]]):
        return found[0]
    named = " or ".join(guest.id for guest in _guests(store, "name = ?", [reference]))
    hint = f"did you mean {named}?" if named else "`farm guests list` lists them"
    raise InputError(f"no guest has the id {reference!r}; {hint}")


def set_trust(store: Store, reference: str, trusted: bool) -> Guest:
    """Without trust it also loses the baselines and the findings that it got while it had it."""
    with store.transaction():
        guest = find_guest(store, reference)
        store.query("UPDATE guests SET trusted = ? WHERE id = ?", [trusted, guest.id])
        for table in () if trusted else ("baselines", "findings"):
            store.query(f"DELETE FROM {table} WHERE instr(adapter, ?) = 1", [f"{guest.id}/"])
    return guest.model_copy(update={"trusted": trusted})


def forget_guest(store: Store, reference: str) -> Guest:
    with store.transaction():
        guest = set_trust(store, reference, False)
        store.query("DELETE FROM guests WHERE id = ?", [guest.id])
        store.query("DELETE FROM fleet WHERE host = ?", [guest.id])
    return guest


def trust_in(store: Store) -> Callable[[Adapter], bool]:
    """Tells whether an adapter is the farm's own or a trusted guest's. Another farm's guests are not trusted here."""
    trusted = {name for (name,) in store.query("SELECT id FROM guests WHERE trusted")}
    return lambda adapter: adapter.guest is None or adapter.host in trusted


def jobs_of_guest(store: Store, adapter: Adapter) -> tuple[int, int]:
    """How many results it has given in all, and how many jobs it has left in queued and running runs."""
    [(done,)] = store.query("SELECT count(*) FROM results WHERE card = ?", [adapter.card])
    [(left,)] = store.query(
        "SELECT count(*) FROM jobs INDEXED BY jobs_pending_by_case JOIN runs USING (run)"
        " WHERE done = 0 AND adapter = ? AND state IN ('queued', 'running')",
        [adapter.id],
    )
    return done, left


def results_of_guest(store: Store, adapter: Adapter, limit: int) -> list[Result]:
    """Newest first."""
    newest = "SELECT id FROM results WHERE card = ? ORDER BY id DESC LIMIT ?"
    rows = store.query(
        f"SELECT document, run FROM results WHERE id IN ({newest}) ORDER BY id DESC", [adapter.card, limit]
    )
    return store.parse_readable(Result, rows, "results")


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _invitations(store: Store, condition: str, values: Sequence[Any] = ()) -> list[Invitation]:
    rows = store.query(
        "SELECT id, created_at, expires_at, revoked, max_guests,"
        " (SELECT count(*) FROM guests WHERE invitation = invitations.id)"
        f" FROM invitations WHERE {condition} ORDER BY created_at",
        values,
    )
    return [
        Invitation(
            id=name,
            created_at=moment_at(made),
            expires_at=moment_at(end),
            revoked=revoked,
            max_guests=most,
            guests=came,
        )
        for name, made, end, revoked, most, came in rows
    ]


def _guests(store: Store, condition: str, values: Sequence[Any] = ()) -> list[Guest]:
    rows = store.query(
        f"SELECT id, name, invitation, trusted, joined_at FROM guests WHERE {condition} ORDER BY joined_at", values
    )
    return [
        Guest(id=guest, name=name, invitation=invitation, trusted=trusted, joined_at=moment_at(joined))
        for guest, name, invitation, trusted, joined in rows
    ]
