"""`farm serve`: Ray's head, the coordinator, the API and the schedules, in one process."""

import importlib
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from farm.client.local import LocalFarm
from farm.client.local_head import LocalHead, announce, sole_head
from farm.client.protocol import HeadInfo, Versions
from farm.client.token import create_token, read_full_token
from farm.engine.coordinator import Coordinator
from farm.engine.policy import Policy
from farm.head.certificate import OwnCertificate
from farm.head.guests.reception import Reception
from farm.head.http.access import Keys
from farm.head.http.app import create_app
from farm.head.http.server import Tls, answering, default_limits
from farm.head.machine import ThisMachine
from farm.head.monitoring import Monitoring, MonitoringOptions
from farm.head.network import listen_on, resolve
from farm.model.base import Model
from farm.model.paths import home
from farm.store.database import Store
from farm.workers.ray.link import RayLink
from farm.workers.ray.node import NodeSpec, RayNode

# The event loop gives the interpreter up at each system call, and a busy thread keeps it this long. Python's own
# 5 ms would make a heartbeat wait behind every report.
SWITCH_INTERVAL_S = 0.0005

# What a LocalFarm and the coordinator import only when they need it.
_LATE_IMPORTS = ("farm.client.judging", "farm.reports.html.page", "farm.engine.preparing")


@dataclass(frozen=True)
class HeadOptions:
    listen: str | None
    port: int
    ray_ports: tuple[int, int] | None
    token_file: Path
    tls: Tls | None
    # Whether to serve HTTPS with a certificate of the head's own making, if none is given.
    own_certificate: bool
    # None for a head that offers no adapters of its own.
    machine: ThisMachine | None
    policy: Policy
    monitoring: MonitoringOptions


def serve(options: HeadOptions, say: Callable[[str], None]) -> None:
    """Serve until interrupted. Returns only if Ray has died, which leaves this process unable to use it again."""
    bind, ip = resolve(options.listen or "127.0.0.1")
    with ExitStack() as stack:
        stack.enter_context(sole_head())
        listener = stack.enter_context(listen_on(bind, options.port))
        create_token(options.token_file)
        token = read_full_token(options.token_file)
        tls = options.tls or (_own_tls([ip, options.listen or ip], say) if options.own_certificate else None)
        store = stack.enter_context(Store())
        node = stack.enter_context(RayNode(NodeSpec(token, ip, ports=options.ray_ports)))
        port = listener.getsockname()[1]
        url = f"{'https' if tls else 'http'}://{ip}:{port}"
        # From here on, commands wait for this head rather than start a Ray of their own.
        announce(LocalHead(url=url, token_file=options.token_file, certificate=tls.certificate if tls else None))
        _load_everything()
        machine = options.machine
        if machine:
            machine.find_adapters()
        stack.enter_context(node.connected())
        coordinator = stack.enter_context(Coordinator(store, options.policy, RayLink, head=True))
        info = HeadInfo(
            versions=Versions.here(),
            ray_address=node.info.head,
            session=node.info.id,
            offline_after_s=options.policy.offline_after_s,
        )
        farm, keys = LocalFarm(store, coordinator), Keys(token)
        reception = Reception(store, coordinator.fleet, node.info.id, Path(node.info.folder), info.offline_after_s)
        # Before any job starts: FastAPI and Ray each import pydantic.v1 late, which fails if two threads do it at once.
        app = create_app(farm, coordinator.fleet, info, keys, reception)
        if machine:
            coordinator.fleet.admit(machine.on(node.info.id), local=True)
        stack.callback(Monitoring(farm, options.monitoring).stop)
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        stack.enter_context(answering(app, listener, keys.access, tls, default_limits()))
        say(f"Serving at {url}, with its data in {store.path.parent}")
        say("A browser signs in there with what `farm token --read-only` prints.")
        if options.listen:
            address = url.removeprefix("http://")
            say(f"On each other machine, with a copy of {options.token_file} that only its owner can read, run:")
            say(f"  farm join {address} --token-file {shlex.quote(str(options.token_file))}")
            if options.tls:
                say(f"If the certificate is for a name, write that name in place of {ip}.")
        else:
            say("Only this machine can reach it; --listen ADDRESS lets others join.")
        while node.alive():
            time.sleep(0.5)
            if machine and coordinator.fleet.should_rediscover(machine.name):
                machine.suspect_driver_change()
                coordinator.fleet.admit(machine.on(node.info.id), local=True)


def _load_everything() -> None:
    """Before there are threads: two that import one library, or build one model, at once can make each other fail."""
    for name in _LATE_IMPORTS:
        importlib.import_module(name)
    models = [Model]
    for model in models:
        models += model.__subclasses__()
        model.model_rebuild(raise_errors=False)


def _own_tls(addresses: list[str], say: Callable[[str], None]) -> Tls:
    own = OwnCertificate(home() / "tls")
    which = "a new certificate" if own.keep_valid(addresses) else "its certificate"
    say(f"The head shows {which}, with the SHA-256 fingerprint {own.fingerprint}")
    say(f"Other machines trust it when SSL_CERT_FILE names a copy of {own.authority}")
    return Tls.load(own.private, own.private)
