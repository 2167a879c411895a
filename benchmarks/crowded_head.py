"""Whether a head keeps answering in a crowd: `python -m benchmarks.crowded_head`.

It starts a head of its own on loopback, with 1,024 descriptors, and times /healthz and a heartbeat. /healthz
uses a new connection, which waits behind the whole crowd; heartbeats keep theirs, as `farm join` does.
"""

import argparse
import contextlib
import math
import resource
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import psutil

from benchmarks.synthetic_store import build_store
from farm.client.remote import RemoteFarm, connect
from farm.client.token import read_only_token, read_token
from farm.model.errors import Unreachable
from farm.model.fleet import Machine
from tests.support.farms import Head, running

# Half of what a machine gives a heartbeat.
TARGET_S = 5.0
WATCH_S = 6
MACHINE = Machine(name="benchmark", instance="1", node="0" * 56, offers=[])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--connections", type=int, default=2000)
    parser.add_argument("--results", type=int, default=50_000)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        run = build_store(Path(folder, "farm.sqlite"), options.results)[-1]
        with (
            running(Head(Path(folder), "--no-adapters", prefix=["prlimit", "--nofile=1024"])) as head,
            connect(head.address, head.token_file) as remote,
            _heartbeats(remote) as beats,
        ):
            process = psutil.Process(head.process.pid)
            print(f"{options.connections:,} connections of each kind; the head starts at {_megabytes(process)} MB")
            for kind, content in _crowds(read_token(head.token_file), run).items():
                beats.clear()
                with _crowd(head, content, options.connections):
                    waits, descriptors, memory = zip(*_watch(head, process), strict=True)
                beat = max(beats, default=math.inf)
                print(
                    f"{kind:32} slowest /healthz {max(waits):5.2f} s, heartbeat {beat:5.2f} s;"
                    f" {max(descriptors)} descriptors, {max(memory)} MB"
                )
                worst = max(worst, beat, *waits)
            if "Traceback" in head.log:
                print(head.log)
                return 1
    return int(worst >= TARGET_S)


def _crowds(token: str, run: str) -> dict[str, str]:
    full, reader = (f"Host: head\r\nAuthorization: Bearer {each}\r\n" for each in (token, read_only_token(token)))
    half_body = "Content-Length: 1000000\r\n\r\n{"
    return {
        "silent": "",
        "half-sent headers": "POST /api/v1/runs HTTP/1.1\r\nHost: h",
        "half-sent bodies, no token": f"POST /api/v1/runs HTTP/1.1\r\nHost: head\r\n{half_body}",
        "half-sent bodies, full token": f"POST /api/v1/runs HTTP/1.1\r\n{full}{half_body}",
        "/metrics, never read": "GET /metrics HTTP/1.1\r\nHost: head\r\n\r\n",
        "/metrics 20 times, never read": "GET /metrics HTTP/1.1\r\nHost: head\r\n\r\n" * 20,
        "reports, never read": f"GET /runs/{run} HTTP/1.1\r\n{reader}\r\n",
    }


@contextlib.contextmanager
def _crowd(head: Head, content: str, size: int) -> Iterator[None]:
    host, port = head.address.split(":")
    with contextlib.ExitStack() as stack:
        for _ in range(size):
            with contextlib.suppress(ConnectionError):
                stack.enter_context(socket.create_connection((host, int(port)))).sendall(content.encode())
        yield


@contextlib.contextmanager
def _heartbeats(remote: RemoteFarm) -> Iterator[list[float]]:
    """How long each took to get through. One whose connection is closed is sent again, as `farm join` does."""
    session, stopping = remote.info().session, threading.Event()
    took: list[float] = []

    def beat() -> None:
        while not stopping.wait(0.2):
            began = time.monotonic()
            while not stopping.is_set():
                with contextlib.suppress(Unreachable):
                    remote.heartbeat(session, MACHINE, 60)
                    took.append(time.monotonic() - began)
                    break

    thread = threading.Thread(target=beat)
    thread.start()
    try:
        yield took
    finally:
        stopping.set()
        thread.join()


def _watch(head: Head, process: psutil.Process) -> Iterator[tuple[float, int, int]]:
    deadline = time.monotonic() + WATCH_S
    while time.monotonic() < deadline:
        began = time.monotonic()
        httpx.get(f"http://{head.address}/healthz", timeout=60, trust_env=False, verify=False).raise_for_status()
        yield time.monotonic() - began, process.num_fds(), _megabytes(process)
        time.sleep(0.1)


def _megabytes(process: psutil.Process) -> int:
    return int(process.memory_info().rss) // 10**6


if __name__ == "__main__":
    sys.exit(main())
