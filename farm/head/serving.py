"""`farm serve`: Ray's head, the coordinator, the API and the schedules, in one process."""

import logging
import os
import shlex
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import waitress
from flask import Flask

from farm.client.address import resolve
from farm.client.local import LocalFarm
from farm.client.local_head import LocalHead, announce, sole_head
from farm.client.protocol import MAX_REQUEST_BYTES, HeadInfo, Versions
from farm.client.token import create_token, read_token
from farm.engine.coordinator import Coordinator
from farm.engine.policy import Policy
from farm.head.machine import ThisMachine
from farm.head.monitoring import MonitoringOptions, start_monitoring
from farm.head.routes import create_app
from farm.model.errors import InputError
from farm.store.database import Store
from farm.workers.ray.link import RayLink
from farm.workers.ray.node import NodeSpec, RayNode


@dataclass(frozen=True)
class HeadOptions:
    listen: str | None
    port: int
    ray_ports: tuple[int, int] | None
    token_file: Path
    # None for a head that offers no adapters of its own.
    machine: ThisMachine | None
    policy: Policy
    monitoring: MonitoringOptions


def serve(options: HeadOptions, say: Callable[[str], None]) -> None:
    """Serve until interrupted. Returns only if Ray has died, which leaves this process unable to use it again."""
    bind, ip = resolve(options.listen or "127.0.0.1")
    with ExitStack() as stack:
        stack.enter_context(sole_head())
        listener = stack.enter_context(_listen(bind, options.port))
        create_token(options.token_file)
        token = read_token(options.token_file)
        store = stack.enter_context(Store())
        node = stack.enter_context(RayNode(NodeSpec(token, ip, ports=options.ray_ports)))
        address = f"{ip}:{listener.getsockname()[1]}"
        # From here on, commands wait for this head rather than start a Ray of their own.
        announce(LocalHead(url=f"http://{address}", token_file=options.token_file))
        machine = options.machine
        if machine:
            machine.find_adapters()
        stack.enter_context(node.connected())
        coordinator = stack.enter_context(Coordinator(store, options.policy, RayLink, head=True))
        if machine:
            coordinator.fleet.admit(machine.on(node.info.id), local=True)
        info = HeadInfo(
            versions=Versions.here(),
            ray_address=node.info.head,
            session=node.info.id,
            offline_after_s=options.policy.offline_after_s,
        )
        app = create_app(store, coordinator, info, token)
        stack.callback(start_monitoring(LocalFarm(store, coordinator), app, options.monitoring).stop)
        stack.enter_context(_answering(app, listener))
        say(f"Serving at http://{address}, with its data in {store.path.parent}")
        if options.listen:
            say(f"On each other machine, with a copy of {options.token_file} that only its owner can read, run:")
            say(f"  farm join {address} --token-file {shlex.quote(str(options.token_file))}")
        else:
            say("Only this machine can reach it; --listen ADDRESS lets others join.")
        while node.alive():
            time.sleep(0.5)
            if machine and coordinator.fleet.has_quarantine(machine.name):
                machine.suspect_driver_change()
                coordinator.fleet.admit(machine.on(node.info.id), local=True)


def _listen(ip: str, port: int) -> socket.socket:
    try:
        return socket.create_server((ip, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot listen on {ip}:{port}: {cause}; see --listen and --port") from error


@contextmanager
def _answering(app: Flask, listener: socket.socket) -> Iterator[None]:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # Heartbeats must get through while other requests wait for the store, so there are threads to spare.
    server = waitress.create_server(
        app,
        sockets=[listener],
        threads=32,
        connection_limit=900,
        asyncore_use_poll=True,
        max_request_body_size=MAX_REQUEST_BYTES + 1,
        ident="farm",
    )
    threading.Thread(target=server.run, name="http", daemon=True).start()
    try:
        yield
    finally:
        server.accepting = False
        server.task_dispatcher.shutdown(timeout=2)
