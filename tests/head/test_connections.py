"""Slow, silent and numerous peers, against small limits. benchmarks/crowded_head.py uses the real ones."""

import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
from starlette.responses import Response
from starlette.websockets import WebSocket
from websockets.sync.client import connect as connect_websocket

from farm.client.protocol import MAX_REQUEST_BYTES
from farm.client.remote import RemoteFarm
from farm.head.http.access import Access
from farm.head.http.connections import Limits
from farm.head.http.pools import SharedScrape
from farm.head.http.server import Tls, answering
from farm.model.errors import Unreachable
from farm.model.fleet import Machine
from tests.support.farms import wait_for
from tests.support.served import READ_ONLY, SESSION, TOKEN, certificate, served

MACHINE = Machine(name="m", instance="1", node="0" * 56, offers=[])
ANSWER_BYTES = 32 << 20


def request(line, token=None, *headers):
    lines = [f"{line} HTTP/1.1", "Host: head", *[f"Authorization: Bearer {token}"] * bool(token), *headers]
    return "".join(f"{each}\r\n" for each in [*lines, ""]).encode()


UNFINISHED = {
    "silent": b"",
    "half of the headers": b"GET /healthz HTTP/1.1\r\nHost: h",
    "half of a form": request("POST /", None, "Content-Length: 100") + b"token=",
    "half of a refused body": request("POST /api/v1/runs", None, "Content-Length: 100") + b"{",
    "half of a body": request("POST /api/v1/runs", TOKEN, "Content-Length: 100") + b"{",
    "many requests at once": request("GET /metrics") * 20,
    "idle after an answer": request("GET /api/v1/head", READ_ONLY),
}


@pytest.fixture
def send():
    with ExitStack() as stack:

        def send(port, content):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=20))
            connection.sendall(content)
            return connection

        yield send


def is_closed(connection):
    """Reads all that has come."""
    connection.setblocking(False)
    try:
        while connection.recv(1 << 20):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True


@contextmanager
def serving(app, limits, access=Access.FULL):
    listening = socket.create_server(("127.0.0.1", 0))
    port = listening.getsockname()[1]
    with answering(app, listening, lambda _: access, None, limits):
        yield port


@pytest.mark.parametrize("kind", UNFINISHED)
def test_a_crowd_is_kept_small_and_heartbeats_get_through(tmp_path, send, caplog, kind):
    with served(tmp_path / "store", limits=Limits(10, stranger_patience_s=600, patience_s=600)) as head:
        crowd = [send(head.port, UNFINISHED[kind]) for _ in range(100)]
        with head.http(None, "") as stranger, RemoteFarm(head.url, TOKEN) as remote:
            assert stranger.get("/healthz").text == "ok\n"
            remote.heartbeat(SESSION, MACHINE, 20)
        wait_for(lambda: sum(not is_closed(each) for each in crowd) <= 10, 20)
        for each in crowd:
            each.close()
    assert not caplog.text


@pytest.mark.parametrize("kind", ["silent", "idle after an answer"])
def test_strangers_and_readers_do_not_push_out_an_upload(tmp_path, send, kind):
    with served(tmp_path / "store", limits=Limits(10)) as head:
        upload = send(head.port, request("POST /api/v1/blobs", TOKEN, "Content-Length: 13", "Expect: 100-continue"))
        assert b" 100 " in upload.recv(1000)
        crowd = [send(head.port, UNFINISHED[kind]) for _ in range(100)]
        wait_for(lambda: is_closed(crowd[50]), 20)
        upload.sendall(b'{"blobs": {}}')
        assert b" 204 " in upload.recv(1000)


def test_unfinished_tls_handshakes_count_too(tmp_path, send):
    tls = Tls.load(*certificate(tmp_path))
    with served(tmp_path / "store", tls=tls, limits=Limits(10, stranger_patience_s=600)) as head:
        crowd = [send(head.port, b"\x16\x03\x01") for _ in range(100)]
        with RemoteFarm(head.url, TOKEN, tls.certificate) as remote:
            remote.heartbeat(SESSION, MACHINE, 20)
        wait_for(lambda: sum(not is_closed(each) for each in crowd) <= 10, 20)


def test_those_who_stall_or_drip_are_dropped(tmp_path, send):
    with served(tmp_path / "store", limits=Limits(100, 0.3, 0.6, short_patience_s=0.2)) as head:
        stalled = [send(head.port, content) for content in UNFINISHED.values()]
        dripping = [send(head.port, b"GET /"), send(head.port, request("POST /", None, "Content-Length: 4000"))]

        def all_closed():
            for each in dripping:
                with suppress(OSError):
                    each.send(b"a")
            return all(map(is_closed, stalled + dripping))

        wait_for(all_closed, 20)


@pytest.mark.parametrize(
    ("access", "limits"),
    [
        (Access.NONE, Limits(10, stranger_patience_s=0.3, patience_s=600, short_patience_s=0.2)),
        (Access.READ, Limits(10, stranger_patience_s=600, patience_s=0.3, short_patience_s=0.2, unread_bytes=1 << 40)),
        (Access.READ, Limits(10, stranger_patience_s=600, patience_s=600, short_patience_s=0.2, unread_bytes=1 << 20)),
    ],
)
def test_answers_that_nobody_reads_are_let_go(send, access, limits):
    ended = []

    async def app(scope, receive, answer):
        await Response(bytes(ANSWER_BYTES))(scope, receive, answer)
        ended.append(True)

    with serving(app, limits, access) as port:
        readers = [send(port, request("GET /")) for _ in range(3)]
        wait_for(lambda: len(ended) >= 2, 20)
        wait_for(lambda: sum(map(is_closed, readers)) >= 2, 20)


def test_slow_work_is_not_taken_for_a_stalled_peer(send):
    async def app(scope, receive, answer):
        await asyncio.sleep(1)
        await Response("late")(scope, receive, answer)

    with serving(app, Limits(10, 0.3, 0.3, short_patience_s=0.2)) as port:
        assert b" 200 " in send(port, request("GET /")).recv(1000)


def test_a_request_is_judged_before_its_body_comes(tmp_path, send):
    with served(tmp_path / "store") as head:
        for token, length, status in ((None, 9999, 401), (READ_ONLY, 9999, 403), (TOKEN, MAX_REQUEST_BYTES + 1, 413)):
            asking = request("POST /api/v1/blobs", token, f"Content-Length: {length}", "Expect: 100-continue")
            assert send(head.port, asking).recv(12) == b"HTTP/1.1 %d" % status


def test_a_chunked_body_ends_at_the_limit(tmp_path):
    with served(tmp_path / "store") as head, head.http(path="") as http:
        for path, size in (("/", 1 << 10), ("/api/v1/blobs", MAX_REQUEST_BYTES // 4)):
            response = http.post(path, content=(b" " * size for _ in range(5)))
            assert response.status_code == 413 and "too large" in response.json()["error"]


def test_heartbeats_and_readers_do_not_wait_for_a_busy_store(tmp_path, send):
    with served(tmp_path / "store") as head, head.http(path="") as http, RemoteFarm(head.url, TOKEN) as remote:
        with head.farm.store.transaction():
            writers = [send(head.port, request("POST /api/v1/schedules/none/pause", TOKEN)) for _ in range(60)]
            remote.heartbeat(SESSION, MACHINE, 20)
            assert all(http.get(path).is_success for path in ("/healthz", "/metrics", "/api/v1/runs"))
        assert all(b" 400 " in each.recv(100) for each in writers)


def test_a_crowd_shares_a_scrape_and_nobody_gets_a_stale_one():
    count, began = [0], threading.Event()

    def scrape():
        count[0] += 1
        began.set()
        time.sleep(0.05)
        return b"%d" % count[0]

    async def ask():
        shared = SharedScrape(scrape)
        first = asyncio.create_task(shared.fresh())
        await asyncio.to_thread(began.wait)
        return await asyncio.gather(first, *(shared.fresh() for _ in range(200))), await shared.fresh()

    assert asyncio.run(ask()) == ([b"1", *[b"2"] * 200], b"3")


def test_a_download_that_is_cut_short_leaves_the_earlier_file(tmp_path):
    def half_answer(listening):
        with listening.accept()[0] as connection:
            connection.recv(10_000)
            connection.sendall(b"HTTP/1.1 200 OK\r\nFarm-Version: 0\r\nContent-Length: 100\r\n\r\nhalf")

    (tmp_path / "backup").write_text("earlier")
    with socket.create_server(("127.0.0.1", 0)) as listening, ThreadPoolExecutor() as threads:
        threads.submit(half_answer, listening)
        with RemoteFarm(f"http://127.0.0.1:{listening.getsockname()[1]}", TOKEN) as remote, pytest.raises(Unreachable):
            remote.backup(tmp_path / "backup")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("backup", "earlier")]


def test_a_connection_can_become_a_websocket_and_stay_quiet():
    async def echo(scope, receive, send):
        websocket = WebSocket(scope, receive, send)
        await websocket.accept()
        await websocket.send_text(await websocket.receive_text())
        await websocket.close()

    limits = Limits(10, 0.3, 0.3, short_patience_s=0.2)
    with serving(echo, limits) as port, connect_websocket(f"ws://127.0.0.1:{port}", proxy=None) as websocket:
        time.sleep(0.8)
        websocket.send("hello")
        assert websocket.recv() == "hello"
