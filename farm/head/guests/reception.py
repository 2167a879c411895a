"""Lets guests' tabs in, keeps each in the fleet for as long as its link is sound, and sees it out."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypeVar

from starlette.websockets import WebSocket, WebSocketDisconnect

from farm.engine.fleet import Fleet
from farm.head.guests.messages import (
    ALIVE,
    DEPARTURES,
    DISMISSED,
    OUTDATED,
    TRY_AGAIN,
    Credentials,
    GuestProgress,
    Hello,
    ShownResult,
    Terms,
)
from farm.head.guests.relay import Relay
from farm.model.adapter import Adapter
from farm.model.errors import FarmError, InputError
from farm.model.fleet import Machine
from farm.model.guest import Guest
from farm.model.parsing import parse_json
from farm.runtimes.web.guest import guest_offer
from farm.store.database import Store
from farm.store.guests import admit_guest, find_invitation, invitation_for, is_guest, jobs_of_guest, results_of_guest

log = logging.getLogger(__name__)

T = TypeVar("T")

# Each has a worker on the head while it has jobs.
MAX_ONLINE = 32
HELLO_S = 10
POLL_S = 0.5
# A tab that takes nothing for this long is not just slow: one frame has 4 MiB at most.
STUCK_S = 120
RESULTS_SHOWN = 100
_MAX_CLOSE_REASON_BYTES = 123


class Ended(Exception):
    """Why a visit is over, and the code that tells the page whether to come back."""

    def __init__(self, reason: str, code: int = TRY_AGAIN) -> None:
        super().__init__(reason)
        self.code = code


class Reception:
    """Only the event loop's thread may use it."""

    def __init__(self, store: Store, fleet: Fleet, node: str, folder: Path, offline_after_s: float) -> None:
        """Guests' workers run on the Ray `node`, and find their sockets in `folder`, which must be private."""
        self._store, self._fleet, self._node, self._folder = store, fleet, node, folder
        self._offline_after_s = offline_after_s
        # Their own, so that guests queue only behind guests.
        self._threads = ThreadPoolExecutor(2, "guests")
        # For each guest that is online: the way to end its visit.
        self._endings: dict[str, asyncio.Future[Ended]] = {}
        self._arriving = asyncio.Lock()

    async def terms(self, shown: Credentials) -> Terms:
        invitation = await self._read(lambda store: invitation_for(store, shown.secret, shown.key))
        return Terms(expires_at=invitation.expires_at)

    async def receive(self, tab: WebSocket, scripts: str) -> None:
        """`scripts` is the hash that the page's must have."""
        await tab.accept()
        try:
            hello = await _hello_of(tab)
            if hello.scripts != scripts:
                raise Ended("the page is from another version of the farm", OUTDATED)
            # A stranger must not get as far as waiting for the store's write lock.
            await self.terms(hello)
            await self._visit(tab, hello)
        except Ended as ended:
            await _close(tab, ended)
        except FarmError as error:
            await _close(tab, _ending_for(error))

    async def _visit(self, tab: WebSocket, hello: Hello) -> NoReturn:
        ending: asyncio.Future[Ended] = asyncio.Future()
        guest = await self._arrive(hello, ending)
        try:
            relay = Relay(tab, self._folder / f"guest-{secrets.token_hex(8)}")
            offer = guest_offer(guest, hello.adapter, str(relay.path))
            machine = Machine(name=guest.id, instance=relay.path.name, node=self._node, offers=[offer])
            async with relay.listening():
                self._fleet.admit(machine, local=True)
                ended = Ended("the head has stopped")
                tasks = [
                    asyncio.create_task(self._listen(tab, relay)),
                    asyncio.create_task(self._report(tab, guest, offer.adapter)),
                ]
                try:
                    done, _ = await asyncio.wait([ending, *tasks], return_when=asyncio.FIRST_COMPLETED)
                    ended = done.pop().result()
                finally:
                    for task in tasks:
                        task.cancel()
                    # Before its socket closes, so that the job in flight is not blamed for the worker's death.
                    self._fleet.leave(machine, str(ended))
        finally:
            del self._endings[guest.id]
        raise ended

    async def _arrive(self, hello: Hello, ending: asyncio.Future[Ended]) -> Guest:
        async with self._arriving:
            # This also spaces the visits of a guest that keeps coming back.
            await asyncio.sleep(0.1)
            guest = await asyncio.wrap_future(
                self._threads.submit(admit_guest, self._store, hello.secret, hello.key, hello.name)
            )
            # The newer tab wins and the older is dismissed, so that two of one browser do not take turns for ever.
            while earlier := self._endings.get(guest.id):
                if not earlier.done():
                    earlier.set_result(Ended("another tab of this browser has taken over", DISMISSED))
                await asyncio.sleep(0.01)
            if len(self._endings) >= MAX_ONLINE:
                raise Ended(f"the farm has {MAX_ONLINE} guests online, which is all that it takes")
            self._endings[guest.id] = ending
            return guest

    async def _listen(self, tab: WebSocket, relay: Relay) -> Ended:
        while True:
            try:
                async with asyncio.timeout(self._offline_after_s):
                    message = await tab.receive()
            except TimeoutError:
                return Ended(f"its tab was silent for {self._offline_after_s:g} s")
            if message["type"] == "websocket.disconnect":
                return Ended(DEPARTURES.get(message["code"], "its link was lost"))
            frame = message.get("bytes")
            if not (message.get("text") == ALIVE if frame is None else await relay.answer(frame)):
                return Ended("its tab sent what it was not asked for", DISMISSED)

    async def _report(self, tab: WebSocket, guest: Guest, adapter: Adapter) -> Ended:
        """Also notices a revoked or expired invitation, whichever process changed the store."""
        shown = None

        def progress_in(store: Store) -> GuestProgress:
            if not is_guest(store, guest.id):
                raise InputError("the farm's owner has removed this guest")
            if ending := find_invitation(store, guest.invitation).ending:
                raise InputError(f"the invitation {ending}")
            done, left = jobs_of_guest(store, adapter)
            results = (
                None if done == shown else list(map(ShownResult.of, results_of_guest(store, adapter, RESULTS_SHOWN)))
            )
            return GuestProgress(guest=guest.id, done=done, left=left, results=results)

        # A send that a slow tab holds up must not put off the next look at the store.
        sending: asyncio.Task[Ended | None] | None = None
        try:
            while True:
                progress = await self._read(progress_in)
                if sending is None or sending.done():
                    if sending and (ended := sending.result()):
                        return ended
                    sending, shown = asyncio.create_task(_send(tab, progress)), progress.done
                await asyncio.sleep(POLL_S)
        except FarmError as error:
            return _ending_for(error)
        finally:
            if sending:
                sending.cancel()

    async def _read(self, read: Callable[[Store], T]) -> T:
        def in_snapshot() -> T:
            with self._store.snapshot() as store:
                return read(store)

        return await asyncio.wrap_future(self._threads.submit(in_snapshot))


async def _hello_of(tab: WebSocket) -> Hello:
    try:
        async with asyncio.timeout(HELLO_S):
            message = await tab.receive()
    except TimeoutError:
        raise Ended("the page did not say who it is") from None
    try:
        return parse_json(Hello, (message.get("text") or "").encode())
    except InputError as error:
        raise Ended(f"the farm cannot use this browser: {error}", DISMISSED) from None


async def _send(tab: WebSocket, progress: GuestProgress) -> Ended | None:
    try:
        # The listener reports a tab that has gone.
        with suppress(WebSocketDisconnect, RuntimeError):
            async with asyncio.timeout(STUCK_S):
                await tab.send_text(progress.model_dump_json())
    except TimeoutError:
        return Ended(f"its tab took nothing for {STUCK_S} s")
    return None


async def _close(tab: WebSocket, ended: Ended) -> None:
    with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
        async with asyncio.timeout(HELLO_S):
            await tab.close(ended.code, str(ended).encode()[:_MAX_CLOSE_REASON_BYTES].decode(errors="ignore"))


def _ending_for(error: FarmError) -> Ended:
    if isinstance(error, InputError):
        return Ended(str(error), DISMISSED)
    # Its words may name the head's files.
    log.error("a guest was turned away: %s", error)
    return Ended("the head has trouble of its own")
