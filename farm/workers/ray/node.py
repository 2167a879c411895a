"""Starting a Ray node that talks to nobody but the farm, and connecting to it.

Ray reads its settings when it is imported, so this package imports it inside functions, once they are made.
"""

import contextlib
import json
import logging
import os
import secrets
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import farm
from farm.model.errors import FarmError

# Ray's processes get a private HOME. Actors restore the real one, where drivers keep their shader caches.
REAL_HOME = "FARM_REAL_HOME"
# These would point the farm at another Ray cluster, or its token.
_FOREIGN_SETTINGS = ("RAY_ADDRESS", "RAY_REDIS_ADDRESS", "RAY_AUTH_TOKEN", "RAY_JOB_CONFIG_JSON_ENV_VAR")


@dataclass(frozen=True)
class NodeSpec:
    # Ray keeps the first token that a process reads, so all of a process's private nodes share one.
    token: str = field(repr=False, default=secrets.token_hex(32))
    ip: str = "127.0.0.1"
    # The Ray address to join; None starts a head.
    head: str | None = None
    # The first and last port that the node may use; None takes any free ones.
    ports: tuple[int, int] | None = None


@dataclass(frozen=True)
class NodeInfo:
    id: str
    head: str
    folder: str


def ray_environment(folder: Path | None = None) -> dict[str, str]:
    settings = {
        "RAY_AUTH_MODE": "token",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        # Stops Ray looking up a route to a public address to learn its own. It would take loopback instead, so
        # every node and driver is told its address; `ray start` refuses to make a cluster this way.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Under `uv run`, Ray would upload the working folder and build a new environment.
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL": "minor",
        # Actors would run at nice 15, which distorts the times of software adapters.
        "RAY_worker_niceness": "0",
        "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
        "RAY_ENABLE_AUTO_CONNECT": "0",
        # What an operator starts ends with its worker.
        "RAY_process_group_cleanup_enabled": "1",
        # Nothing reads Ray's own metrics and events, and a head runs for months.
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        "RAY_ROTATION_MAX_BYTES": str(10 << 20),
        "RAY_ROTATION_BACKUP_COUNT": "1",
    }
    return {**settings, "RAY_AUTH_TOKEN_PATH": str(folder / "token")} if folder else settings


def require_ray() -> None:
    if sys.platform == "win32" or not find_spec("ray"):
        cause = "does not run on Windows" if sys.platform == "win32" else "is not installed here"
        raise FarmError(f"this needs the farm's Ray, which {cause}; use `farm run`, or give a head's --address")


class RayNode:
    """A node that starts in the background and lives no longer than this process."""

    def __init__(self, spec: NodeSpec) -> None:
        require_ray()
        self.spec = spec
        self._folder: str | None = None
        for name in _FOREIGN_SETTINGS:
            os.environ.pop(name, None)
        search_path = [str(Path(farm.__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        # In a session of its own, so that Ctrl-C reaches the command alone and the node stops in good order.
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", "farm.workers.ray.keeper"],
            # NumPy's idle BLAS threads spin, and would take cores from a software adapter.
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(search_path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        print(json.dumps(asdict(spec)), file=self._keeper.stdin, flush=True)

    @cached_property
    def info(self) -> NodeInfo:
        """Waits until the node is up."""
        assert self._keeper.stdout
        answer = json.loads(self._keeper.stdout.readline() or '{"error": "its process ended"}')
        if "error" in answer:
            raise FarmError(f"Ray could not start: {answer['error']}")
        self._folder = answer["folder"]
        return NodeInfo(**answer)

    def alive(self) -> bool:
        return self._keeper.poll() is None

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """Make this process the driver of the node's cluster."""
        os.environ.update(ray_environment())
        import ray

        # Ray reports every dead actor on stdout, whatever its settings; the coordinator reports them as results.
        ray._private.worker.print_to_stdstream = lambda *_, **__: None
        folder = Path(self.info.folder)
        os.environ.update(ray_environment(folder))
        # Ray puts the driver's working folder on every worker's import path.
        # It also takes over SIGTERM.
        on_sigterm = signal.getsignal(signal.SIGTERM)
        with contextlib.chdir(folder):
            ray.init(
                self.info.head,
                log_to_driver=False,
                logging_level=logging.CRITICAL,
                _node_ip_address=self.spec.ip,
                _temp_dir=str(folder),
            )
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)
        # Ray imports more when it first sends something, which must not race with another thread's imports.
        ray._private.worker.global_worker.get_serialization_context()  # type: ignore[no-untyped-call]
        try:
            yield
        finally:
            # With its cluster gone, Ray would wait for a minute and then end this process without a word.
            if self.alive():
                ray.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._keeper.terminate()
        try:
            self._keeper.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._keeper.kill()
            self._keeper.communicate()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
