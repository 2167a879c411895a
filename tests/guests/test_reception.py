"""Who gets in by a link, and what a tab may send. A bare WebSocket sends what no page would."""

import json
import re
import secrets
import socket
import time
from contextlib import ExitStack, closing, suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from farm.head.guests.messages import DISMISSED, OUTDATED
from farm.head.http.connections import Limits
from farm.model.filters import matches
from farm.model.guest import NewInvitation
from farm.runtimes.web.channel import MAX_FRAME_BYTES, Calls, SocketChannel
from tests.support.command import farm, farm_json
from tests.support.farms import wait_for
from tests.support.guests import DESCRIPTION
from tests.support.results import result, store_run
from tests.support.served import READ_ONLY, served


class Door:
    def __init__(self, head, stack):
        self.head, self.farm, self._stack = head, head.farm, stack
        self.invitation = self.farm.invite(NewInvitation())
        self._scripts = re.search(r'data-scripts="(\w+)"', head.http(None, "").get("/guest").text)[1]

    def open(self):
        url = f"ws://127.0.0.1:{self.head.port}/guest/link"
        return self._stack.enter_context(connect(url, proxy=None, max_size=None, close_timeout=0.2))

    def knock(self, **fields):
        hello = {
            "secret": self.invitation.secret,
            "key": secrets.token_hex(16),
            "name": "Tablet",
            "adapter": DESCRIPTION,
        }
        tab = self.open()
        tab.send(json.dumps({**hello, "scripts": self._scripts, **fields}))
        return tab

    def join(self, **fields):
        tab = self.knock(**fields)
        return tab, json.loads(tab.recv(30))["guest"]

    def health(self, guest):
        [found] = [each for each in self.farm.adapters() if each.offer.adapter.host == guest]
        return found

    def reason_offline(self, guest):
        return wait_for(lambda: self.health(guest).reason, 30)


@pytest.fixture
def door(tmp_path):
    with served(tmp_path / "farm.sqlite", limits=Limits(connections=8)) as head, ExitStack() as stack:
        yield Door(head, stack)


def ending(tab):
    deadline = time.monotonic() + 30
    with pytest.raises(ConnectionClosed) as closed:
        while time.monotonic() < deadline:
            tab.recv(30)
    return (closed.value.rcvd.code, closed.value.rcvd.reason) if closed.value.rcvd else None


def test_the_commands_from_another_machine(door, tmp_path):
    env = door.head.env(tmp_path)
    printed = farm("invite", "--expires", "2h", env=env)
    assert printed.stdout.startswith(f"{door.head.url}/guest#") and "█" in printed.stdout
    assert "only in a browser on this machine" in printed.stderr
    made = farm_json("invite", "--max-guests", 1, env=env)
    secret = made["link"].partition("#")[2]
    tab, guest = door.join(secret=secret)
    assert "as many guests" in ending(door.knock(secret=secret))[1]

    assert guest in farm("guests", "trust", "Tablet", env=env, expect=2).stderr
    farm("guests", "trust", guest, env=env)
    assert re.search(rf"{guest} +Tablet +yes", farm("guests", "list", env=env).stdout)
    farm("guests", "revoke", made["id"], env=env)
    assert ending(tab) == (DISMISSED, "the invitation was revoked")
    assert door.reason_offline(guest) == "the invitation was revoked"
    assert ending(door.knock(secret=secret)) == (DISMISSED, "the invitation was revoked")
    assert secret.encode() not in door.head.http().get("/backup").content

    assert "--expires" in farm("invite", "--expires", "soon", env=env, expect=2).stderr
    assert "farm serve" in farm("invite", expect=3).stderr


def test_an_invitation_opens_nothing_else(door):
    secret = door.invitation.secret
    assert door.head.http(secret).get("/adapters").status_code == 401
    assert door.head.http(secret, "").get("/").status_code == 401
    assert door.head.http(None, "").post("/", data={"token": secret}).status_code == 401
    assert door.head.http(READ_ONLY).post("/invitations").status_code == 403
    assert secret not in door.head.http(READ_ONLY).get("/guests").text


def test_expiry_and_forgetting_end_a_visit(door):
    brief, _ = door.join(secret=door.farm.invite(NewInvitation(expires_in_s=2)).secret)
    tab, guest = door.join()
    door.farm.forget_guest(guest)
    assert "removed" in ending(tab)[1]
    assert guest not in [each.offer.adapter.host for each in door.farm.adapters()]
    assert ending(brief) == (DISMISSED, "the invitation has expired")


def test_a_key_is_one_guest_whose_newest_tab_wins(door):
    key = secrets.token_hex(16)
    older, guest = door.join(key=key)
    door.farm.trust(guest)
    _, again = door.join(key=key, name="Other", secret=door.farm.invite(NewInvitation()).secret)
    assert ending(older) == (DISMISSED, "another tab of this browser has taken over")
    assert (again, door.health(guest).state) == (guest, "up")
    assert [(each.id, each.trusted) for each in door.farm.guests().guests] == [(guest, True)]


def test_a_name_is_text_and_passes_for_nobody(door):
    _, first = door.join(name="lab1")
    _, second = door.join(name="lab1")
    _, third = door.join(name="<b>\x1b[2J\u202e/../", adapter={**DESCRIPTION, "description": "..\n"})
    assert len({first, second, third}) == 3
    assert not any(matches(door.health(first).offer.adapter, each) for each in ("lab1", "lab1*", "host=lab1"))
    odd = door.health(third).offer.adapter
    assert odd.guest == "<b> [2J /../" and ".." not in odd.id.split("/")
    assert "guest: <bdi>&lt;b&gt;" in door.head.http(path="").get("/").text


def test_a_tab_sees_only_its_own_results(door):
    (tab, guest), (_, other) = door.join(), door.join()
    adapters = {name: door.health(name).offer.adapter for name in (guest, other)}
    store_run(
        door.farm.store, "run", [result(name, on=each) for name, each in adapters.items()] + [result("the farm's")]
    )
    assert [each["case"] for each in wait_for(lambda: json.loads(tab.recv(30))["results"], 30)] == [guest]


def test_a_bad_hello_is_told_why(door):
    for fields, cause in (
        ({"secret": "guessed"}, "not an invitation"),
        ({"name": " \n"}, "name: it is empty"),
        ({"name": "x" * 41}, "name:"),
        ({"key": "short"}, "key:"),
        ({"adapter": {**DESCRIPTION, "limits": {}}}, "adapter.limits"),
    ):
        code, reason = ending(door.knock(**fields))
        assert code == DISMISSED and cause in reason
    assert ending(door.knock(scripts="older"))[0] == OUTDATED
    stranger = door.open()
    with suppress(ConnectionClosed):
        stranger.send(bytes(1 << 20))
    assert ending(stranger) is None
    assert door.farm.adapters() == []


@pytest.mark.parametrize(
    "misbehave",
    [
        lambda tab: tab.send(b"unasked"),
        lambda tab: tab.send("chat"),
        lambda tab: [tab.send("alive") for _ in range(5000)],
        lambda tab: [tab.ping() for _ in range(5000)],
        lambda tab: tab.send([b""] * 50_000),
    ],
)
def test_a_tab_that_sends_too_much_is_dropped_alone(door, misbehave):
    (tab, guest), (_, other) = door.join(), door.join()
    with suppress(ConnectionClosed):
        misbehave(tab)
    assert wait_for(lambda: door.health(guest).reason, 10)
    assert door.health(other).state == "up"


def test_one_answer_of_a_bounded_size_reaches_the_worker_that_asked(door):
    for size in (MAX_FRAME_BYTES, MAX_FRAME_BYTES + 1):
        tab, guest = door.join()
        worker = socket.socket(socket.AF_UNIX)
        worker.connect(door.health(guest).offer.relay)
        with closing(SocketChannel(worker)) as channel:
            Calls(channel).tell("read", id="1")
            wait_for(lambda: isinstance(tab.recv(30), bytes))  # noqa: B023
            with suppress(ConnectionClosed):
                tab.send(bytes(size))
            if size == MAX_FRAME_BYTES:
                assert len(channel.receive()) == size and door.health(guest).state == "up"
                tab.send(b"more")
            assert wait_for(lambda: door.health(guest).reason, 10)  # noqa: B023


def test_strangers_do_not_crowd_a_guest_out(door):
    tab, guest = door.join()
    with ExitStack() as stack:
        for _ in range(30):
            stack.enter_context(socket.create_connection(("127.0.0.1", door.head.port)))
        assert door.head.http(None, "").get("/healthz").is_success
    for _ in range(3):
        tab.recv(30)
    assert door.health(guest).state == "up"


def test_a_silent_tab_goes_offline_and_is_the_same_guest_after_a_restart(tmp_path):
    key = secrets.token_hex(16)
    with served(tmp_path / "farm.sqlite", offline_after_s=0.3) as head, ExitStack() as stack:
        door = Door(head, stack)
        _, guest = door.join(key=key)
        assert "silent" in door.reason_offline(guest)
        head.farm.backup(tmp_path / "backup.sqlite")
    with served(tmp_path / "backup.sqlite") as head, ExitStack() as stack:
        assert Door(head, stack).join(key=key, secret=door.invitation.secret)[1] == guest
