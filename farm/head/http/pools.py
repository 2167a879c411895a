"""The threads that do the work of requests. Each kind of work has its own, so none queues behind a slower kind."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

T = TypeVar("T")


class Pool:
    def __init__(self, name: str, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, f"http-{name}")
        self._turns = asyncio.Semaphore(threads)

    async def run(self, request: Request, work: Callable[[], T]) -> T:
        """Work that nobody waits for any more when its turn comes is not done."""
        async with self._turns:
            if await request.is_disconnected():
                raise ClientDisconnect
            return await asyncio.wrap_future(self._threads.submit(work))


class Pools:
    def __init__(self) -> None:
        # These never wait for the store.
        self.heartbeats = Pool("heartbeats", 4)
        self.reading = Pool("reading", 6)
        self.writing = Pool("writing", 4)
        # Work that grows with the store. More threads would only take turns at the interpreter, and hold more memory.
        self.heavy = Pool("heavy", 2)


class SharedScrape:
    """Anyone may ask for /metrics, so one scrape at a time answers all who asked before it began."""

    def __init__(self, scrape: Callable[[], bytes]) -> None:
        self._scrape = scrape
        self._thread = ThreadPoolExecutor(1, "http-metrics")
        self._turn = asyncio.Lock()
        self._latest: asyncio.Future[bytes] | None = None
        self._began_at = self._took_s = 0.0

    async def fresh(self) -> bytes:
        asked_at, crowded = time.monotonic(), self._turn.locked()
        async with self._turn:
            if self._latest is None or self._began_at <= asked_at:
                # A crowd gets half of the time at most.
                await asyncio.sleep(self._took_s * crowded)
                self._began_at = time.monotonic()
                self._latest = asyncio.wrap_future(self._thread.submit(self._scrape))
                await asyncio.wait([self._latest])
                self._took_s = time.monotonic() - self._began_at
            return self._latest.result()
