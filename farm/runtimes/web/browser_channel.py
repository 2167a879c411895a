"""A headless browser with the executor in its one tab, for as long as a channel is open."""

import fcntl
import json
import logging
import os
import queue
import secrets
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from websockets import ConnectionClosed, Request, Response
from websockets.sync.server import ServerConnection, serve

from farm.runtimes.icd import driver_environment
from farm.runtimes.runtime import DeviceLost
from farm.runtimes.web.browser_settings import chromium_arguments, firefox_arguments
from farm.runtimes.web.channel import MAX_FRAME_BYTES
from farm.runtimes.web.installation import SCRIPTS, find_browser

_START_S = 100
_PAGE = '<!doctype html><title>farm</title><script type="module" src="tab.js"></script>'
# A killed worker cleans up nothing, but its end of this script's input closes. The outer shell exits at once, so
# the rest is nobody's child, and outlives the killing of the worker's whole family.
_SWEEPER = """
exec 3<&0
{
    read -r browser && { read -r _; kill -s KILL -- "-$browser"; }
    for try in 1 2 3 4 5; do rm -rf -- "$1" && break; sleep 1; done
} <&3 &
"""
# With these a browser would write outside its folder, or reach the user's desktop.
_HIDDEN = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "DISPLAY", "WAYLAND_DISPLAY")
_UNHEARD = logging.Logger(__name__, logging.CRITICAL)


class Drivers(NamedTuple):
    """The Vulkan drivers that a browser is left. With no field set, they are all of the machine's."""

    icd: str | None = None
    library: str | None = None
    own_swiftshader: bool = False


class BrowserChannel:
    def __init__(self, runtime: str, drivers: Drivers) -> None:
        self._name = runtime.title()
        self._secret = secrets.token_urlsafe(16)
        self._arrivals: queue.SimpleQueue[ServerConnection] = queue.SimpleQueue()
        self._closed = threading.Event()
        # All that `close` ends. It is ended here too, unless the start succeeds.
        self._held = ExitStack()
        with self._held:
            self._start(runtime, drivers, self._serve())
            self._tab = self._await_tab()
            self._held = self._held.pop_all()

    def send(self, frame: bytes) -> None:
        try:
            self._tab.send(frame)
        except ConnectionClosed:
            raise self._loss() from None

    def receive(self) -> bytes:
        try:
            return self._tab.recv(decode=False)
        except ConnectionClosed:
            raise self._loss() from None

    def close(self) -> None:
        self._held.close()

    def _serve(self) -> int:
        """The port."""
        server = serve(
            self._hold,
            "127.0.0.1",
            0,
            process_request=self._answer,
            compression=None,
            # A tab that is busy for long is the matter of the job's deadline.
            ping_interval=None,
            max_size=MAX_FRAME_BYTES,
            logger=_UNHEARD,
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self._held.callback(server.shutdown)
        self._held.callback(self._closed.set)
        return int(server.socket.getsockname()[1])

    def _hold(self, tab: ServerConnection) -> None:
        self._arrivals.put(tab)
        self._closed.wait()

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the request become the tab's socket."""
        folder, _, name = request.path.rpartition("/")
        known = secrets.compare_digest(folder.encode(errors="replace"), f"/{self._secret}".encode())
        if not known or name not in ("", "socket", *(script.name for script in SCRIPTS.glob("*.js"))):
            return connection.respond(HTTPStatus.NOT_FOUND, "")
        if name == "socket":
            return None
        response = connection.respond(HTTPStatus.OK, (SCRIPTS / name).read_text("utf-8") if name else _PAGE)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = f"text/{'javascript' if name else 'html'}; charset=utf-8"
        # A page that is isolated gets a finer wall clock.
        response.headers["Cross-Origin-Opener-Policy"] = "same-origin"
        response.headers["Cross-Origin-Embedder-Policy"] = "require-corp"
        return response

    def _start(self, runtime: str, drivers: Drivers, port: int) -> None:
        program = find_browser(runtime)
        folder = Path(tempfile.mkdtemp(prefix=f"farm-{runtime}-")).absolute()
        self._held.callback(shutil.rmtree, folder, ignore_errors=True)
        # systemd clears out idle temporary files unless their folder is locked.
        fcntl.flock(lock := os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
        self._held.callback(os.close, lock)
        sweeper = subprocess.Popen(
            ["/bin/sh", "-c", _SWEEPER, "farm-sweeper", folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )
        sweeper.wait()
        # This closes its input, and returns when it has finished.
        sweep = self._held.enter_context(ExitStack())
        sweep.callback(sweeper.communicate)

        (profile := folder / "profile").mkdir()
        if runtime == "chromium":
            arguments = chromium_arguments(profile, port, own_swiftshader=drivers.own_swiftshader)
        else:
            arguments = firefox_arguments(profile, port)
        # Other users can read a command line, so the secret is in a file.
        start = folder / "start.html"
        start.write_text(f'<meta http-equiv="refresh" content="0; url=http://127.0.0.1:{port}/{self._secret}/">')
        self._log = folder / "output"
        with self._log.open("ab") as log:
            self._browser = subprocess.Popen(
                [program, *arguments, start.as_uri()],
                cwd=folder,
                env=_environment(folder, drivers),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        assert sweeper.stdin
        sweeper.stdin.write(b"%d\n" % self._browser.pid)
        self._held.callback(self._browser.wait)
        self._held.callback(sweep.close)

    def _await_tab(self) -> ServerConnection:
        deadline = time.monotonic() + _START_S
        while self._browser.poll() is None and time.monotonic() < deadline:
            with suppress(queue.Empty):
                return self._arrivals.get(timeout=0.1)
        raise self._loss(f"did not open its page within {_START_S} s")

    def _loss(self, while_running: str = "lost its tab") -> DeviceLost:
        with suppress(subprocess.TimeoutExpired):
            self._browser.wait(0.5)
        code, said = self._browser.returncode, ""
        with suppress(OSError):
            lines = self._log.read_text(errors="replace").strip().splitlines()
            said = " ".join([line for line in lines if "dbus" not in line][-2:])[-400:]
        self.close()
        ending = while_running if code is None else f"ended with code {code}"
        return DeviceLost(": ".join(filter(None, [f"{self._name} {ending}", said])))


def _environment(folder: Path, drivers: Drivers) -> dict[str, str]:
    icd = drivers.icd
    if drivers.library and not icd:
        icd = str(folder / "icd.json")
        manifest = {"file_format_version": "1.0.0", "ICD": {"library_path": drivers.library, "api_version": "1.3.0"}}
        Path(icd).write_text(json.dumps(manifest))
    return {
        **{name: value for name, value in os.environ.items() if name not in _HIDDEN},
        **driver_environment(icd),
        **dict.fromkeys(("HOME", "TMPDIR"), str(folder)),
        "MOZ_CRASHREPORTER_DISABLE": "1",
    }
