"""`farm invite` and `farm guests`."""

import re
import sys
from datetime import datetime
from typing import Annotated
from urllib.parse import urlsplit

import typer

from farm.cli import options as o
from farm.cli.farms import using
from farm.model.errors import FarmError, InputError

app = typer.Typer()
guests = typer.Typer(help="List, trust or drop the browsers that joined by a link.", no_args_is_help=True)
app.add_typer(guests, name="guests")

GuestId = Annotated[str, typer.Argument(metavar="GUEST", help="Its id, as `farm guests list` prints it.")]
_UNIT_S = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


@app.command()
def invite(
    expires: Annotated[str, typer.Option(metavar="TIME", help="How long it lasts, such as 30m, 12h or 7d.")] = "1d",
    max_guests: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many browsers may use it.")] = 10,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Print a link and a QR code by which a browser tab joins."""
    import segno

    from farm.cli.terminal import counted, print_json, say, say_unbroken, warn
    from farm.client.protocol import guest_page
    from farm.model.guest import NewInvitation

    new = NewInvitation(expires_in_s=_seconds(expires), max_guests=max_guests)
    with using(address, token_file, needs_queue=True) as farm:
        if not farm.url:
            raise FarmError(
                "a guest needs a head to join: start `farm serve --listen ADDRESS --tls`, or give --address"
            )
        issued, url = farm.invite(new), farm.url
    link, warnings = url + guest_page(issued.secret), _obstacles(url)
    if as_json:
        print_json({**issued.model_dump(mode="json", exclude={"secret"}), "link": link, "warnings": warnings})
    else:
        say_unbroken(link)
        # Half blocks make it half as high, where the output can hold them.
        segno.make_qr(link).terminal(compact=sys.stdout.encoding.lower().startswith("utf"), border=2)
        say(f"Up to {counted(max_guests, 'guest')} may use it until {_shown(issued.expires_at)}.")
        say(f"They see the kernels that they run. `farm guests revoke {issued.id}` ends it.")
    warn(warnings)


@guests.command("list")
def list_(address: o.Address = None, token_file: o.TokenFile = None, as_json: o.Json = False) -> None:
    """List the invitations and the guests.

    `farm adapters` says which are online.
    """
    from farm.cli.table import Table
    from farm.cli.terminal import print_json, say, show_table

    with using(address, token_file) as farm:
        found = farm.guests()
    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    if not found.invitations:
        say("There is no invitation; `farm invite` makes one.")
        return
    invitations = Table("invitation", "state", "expires", "guests")
    for each in found.invitations:
        state = each.ending.split()[-1] if each.ending else "open"
        invitations.add(each.id, state, _shown(each.expires_at), f"{each.guests} of {each.max_guests}")
    listing = Table("guest", "name", "trusted", "invitation", "joined")
    for guest in found.guests:
        trusted = "yes" if guest.trusted else "no"
        listing.add(guest.id, guest.name, trusted, guest.invitation, _shown(guest.joined_at))
    show_table(invitations)
    say()
    if found.guests:
        show_table(listing)
    else:
        say("No guest has joined.")


@guests.command()
def revoke(
    invitation: Annotated[str, typer.Argument(metavar="INVITATION", help="Its id, as `farm guests list` prints it.")],
    address: o.Address = None,
    token_file: o.TokenFile = None,
) -> None:
    """End an invitation, and drop the tabs that joined by it."""
    from farm.cli.terminal import say

    with using(address, token_file) as farm:
        farm.revoke(invitation)
    say(f"Revoked {invitation}.")


@guests.command()
def trust(guest: GuestId, address: o.Address = None, token_file: o.TokenFile = None) -> None:
    """Let a guest's results into baselines, sweeps, metrics and alerts."""
    from farm.cli.terminal import say

    with using(address, token_file) as farm:
        say(f"{farm.trust(guest).id} is trusted.")


@guests.command()
def untrust(guest: GuestId, address: o.Address = None, token_file: o.TokenFile = None) -> None:
    """Take back the trust in a guest.

    Its baselines and findings are dropped, and its results are kept.
    """
    from farm.cli.terminal import say

    with using(address, token_file) as farm:
        say(f"{farm.trust(guest, trusted=False).id} is not trusted.")


@guests.command()
def forget(guest: GuestId, address: o.Address = None, token_file: o.TokenFile = None) -> None:
    """Drop a guest with its tab and its trust. Its results are kept."""
    from farm.cli.terminal import say

    with using(address, token_file, needs_queue=True) as farm:
        forgotten = farm.forget_guest(guest)
    say(f"Forgot {forgotten.id}. It can join as a new guest while invitation {forgotten.invitation} lasts.")


def _seconds(text: str) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhd]?)", text.strip().lower())
    seconds = float(match[1]) * _UNIT_S[match[2]] if match else 0
    if not 0 < seconds <= 366 * _UNIT_S["d"]:
        raise InputError(f"--expires {text!r}: give a time of up to a year, such as 90s, 30m, 12h or 7d")
    return seconds


def _obstacles(url: str) -> list[str]:
    """What would keep a phone from using a link to this head."""
    parts = urlsplit(url)
    if re.fullmatch(r"localhost|127(\.\d+){3}|::1", parts.hostname or ""):
        return [
            "this link works only in a browser on this machine. For other devices,"
            " start the head with `--listen ADDRESS --tls` and invite through that address"
        ]
    if parts.scheme != "https":
        return [
            "browsers offer no WebGPU to a page on plain HTTP, so this link will not work."
            " Start the head with --tls, or with --tls-cert and --tls-key, and invite again"
        ]
    return []


def _shown(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"
