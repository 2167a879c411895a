"""The process that owns a Ray node, and removes every trace of it when its parent goes.

It reads a `NodeSpec` from stdin and answers on stdout. However the parent ends, even by `kill -9`, stdin closes.
"""

import contextlib
import fcntl
import json
import os
import select
import shutil
import signal
import site
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from farm.workers.ray.node import REAL_HOME, NodeInfo, NodeSpec, ray_environment

# Ray's smallest. Jobs and results travel inside the calls, and tensors in small pieces.
OBJECT_STORE_BYTES = 80 << 20
# Ray puts Unix sockets 80 characters below the temporary folder, and their paths cannot exceed 103.
MAX_TEMP_PATH = 22


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    spec = NodeSpec(**json.loads(sys.stdin.readline()))
    answer = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    short = len(tempfile.gettempdir()) <= MAX_TEMP_PATH
    folder = Path(tempfile.mkdtemp(prefix="farm-", dir=None if short else "/tmp"))
    try:
        # systemd clears out idle temporary files, the token among them, unless their folder is locked.
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
        _isolate(spec, folder)
        node = _start(spec, folder)
        print(json.dumps(asdict(NodeInfo(node.node_id, node.gcs_address, str(folder)))), file=answer)
        while not select.select([sys.stdin], [], [], 0.1)[0] and not node.dead_processes():
            pass
    except Exception as error:
        print(json.dumps({"error": " ".join(str(error).split()) or type(error).__name__}), file=answer)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _kill_descendants()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _isolate(spec: NodeSpec, folder: Path) -> None:
    # Without this file in its home folder, Ray asks cloud metadata addresses where it is running.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    (folder / "token").touch(mode=0o600)
    (folder / "token").write_text(spec.token)
    os.environ.update(ray_environment(folder))
    os.environ.update({REAL_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase(), "HOME": str(folder)})


def _start(spec: NodeSpec, folder: Path) -> Any:
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class QuietNode(Node):
        def start_api_server(self, **_: Any) -> None:
            """Even with the dashboard off this process would run, only to report usage; `ray start` cannot omit it."""

    parameters = RayParams(
        node_ip_address=spec.ip,
        gcs_address=spec.head,
        temp_dir=str(folder),
        num_cpus=1,
        # Stating these skips Ray's search for accelerators, which asks cloud metadata about a TPU.
        num_gpus=0,
        resources={"TPU": 0},
        object_store_memory=OBJECT_STORE_BYTES,
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
        dashboard_agent_listen_port=0,
        **_ports(spec),
    )
    return QuietNode(parameters, head=spec.head is None, shutdown_at_exit=False)


def _ports(spec: NodeSpec) -> dict[str, Any]:
    if not spec.ports:
        return {}
    first, last = spec.ports
    services = ("gcs_server_port", "node_manager_port", "object_manager_port", "runtime_env_agent_port")
    fixed = {name: first + index for index, name in enumerate(services)}
    return {**fixed, "min_worker_port": first + len(services), "max_worker_port": last}


def _kill_descendants() -> None:
    processes = psutil.Process().children(recursive=True)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + 5
    for process in processes:
        with contextlib.suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)


if __name__ == "__main__":
    main()
