"""Real `farm serve` and `farm join` processes."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self, TypeVar

import psutil

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], timeout: float = 180, explain: Callable[[], str] = str) -> T:
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting after {timeout} s\n{explain()}"
        time.sleep(0.1)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_running(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


class Daemon:
    """A `farm` command in the background, with its output in `home`/log."""

    def __init__(
        self,
        home: Path,
        arguments: Sequence[object],
        ready: str = "",
        env: Mapping[str, str] | None = None,
        prefix: Sequence[str] = (),
    ) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self._command = [*prefix, sys.executable, "-m", "farm", *map(str, arguments)]
        self._env = {**os.environ, "FARM_HOME": str(home), **(env or {})}
        self._ready = ready
        self._prefix = prefix

    @property
    def log(self) -> str:
        return (self.home / "log").read_text()

    def start(self, *, wait: bool = True) -> Self:
        with (self.home / "log").open("a") as log:
            self._started_at = len(self.log)
            self.process = subprocess.Popen(self._command, env=self._env, stdout=log, stderr=log)
        return self.wait_until_ready() if wait else self

    def wait_until_ready(self) -> Self:
        self.wait_for_log(self._ready, self._started_at)
        return self

    def wait_for_log(self, text: str, start: int = 0) -> None:
        wait_for(lambda: text in self.log[start:] or self.process.poll() is not None, explain=lambda: self.log)
        assert text in self.log[start:], self.log

    def processes(self, name: str = "") -> list[psutil.Process]:
        """It and its descendants, or those whose command line holds `name`."""
        found = []
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in (parent := psutil.Process(self.process.pid), *parent.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    if name in " ".join(process.cmdline()[:4]):
                        found.append(process)
        return found

    def listening(self) -> set[tuple[str, int]]:
        """The addresses and ports that its processes listen on."""
        sockets = subprocess.run([*self._prefix, "ss", "-Hltnp"], capture_output=True, text=True, check=True).stdout
        owners = [f"pid={process.pid}," for process in self.processes()]
        own = [line.split()[3].rpartition(":") for line in sockets.splitlines() if any(pid in line for pid in owners)]
        return {(ip.strip("[]").removeprefix("::ffff:"), int(port)) for ip, _, port in own}

    def kill(self) -> None:
        """As a power cut does: every process at once."""
        processes = self.processes()
        folders = set()
        for process in self.processes("raylet/raylet"):
            with contextlib.suppress(psutil.NoSuchProcess):
                folders.add(process.environ()["HOME"])
        for stop in (signal.SIGSTOP, signal.SIGKILL):
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(stop)
        self.process.wait()
        for folder in folders:
            if Path(folder, "ray_bootstrap_config.yaml").exists() and Path(folder).name.startswith("farm-"):
                shutil.rmtree(folder, ignore_errors=True)

    def stop(self) -> int:
        self.process.terminate()
        try:
            return self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.kill()
            raise


class Head(Daemon):
    def __init__(
        self,
        home: Path,
        *flags: object,
        env: Mapping[str, str] | None = None,
        prefix: Sequence[str] = (),
        listen: str | None = None,
    ) -> None:
        port = free_port()
        arguments = ["serve", "--port", port, *(["--listen", listen] if listen else []), *flags]
        super().__init__(home, arguments, "Serving at", env, prefix)
        self.address = f"{listen or '127.0.0.1'}:{port}"
        self.token_file = home / "token"
        # For commands that are to reach it from another FARM_HOME.
        self.env = {"FARM_ADDRESS": self.address, "FARM_TOKEN_FILE": str(self.token_file)}


class Member(Daemon):
    """A machine whose only Vulkan driver is `icd`."""

    def __init__(
        self,
        head: Head,
        name: str,
        icd: Path,
        *flags: object,
        env: Mapping[str, str] | None = None,
        prefix: Sequence[str] = (),
    ) -> None:
        arguments = ["join", head.address, "--token-file", head.token_file, "--name", name, *flags]
        home = head.home.with_name(f"{head.home.name}-{name}")
        super().__init__(home, arguments, "joined http", {"VK_DRIVER_FILES": str(icd), **(env or {})}, prefix)


D = TypeVar("D", bound=Daemon)


@contextlib.contextmanager
def running(daemon: D, *, wait: bool = True) -> Iterator[D]:
    daemon.start(wait=False)
    try:
        yield daemon.wait_until_ready() if wait else daemon
    finally:
        daemon.stop()


def running_head(home: Path, *flags: object, env: Mapping[str, str] | None = None) -> AbstractContextManager[Head]:
    return running(Head(home, *flags, env=env))


def joined(head: Head, name: str, icd: Path, *flags: object) -> AbstractContextManager[Member]:
    return running(Member(head, name, icd, *flags))
