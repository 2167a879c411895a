"""The commands that make a farm, and let others in."""

import contextlib
import logging
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from farm.cli import options
from farm.model.errors import InputError, Unreachable

app = typer.Typer()

Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="This machine's name. Default: its host name.")
]
Icds = Annotated[
    list[Path] | None,
    typer.Option("--icd", metavar="FILE", help="Also offer the Vulkan driver of this ICD file. Repeatable."),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="For --adapter to select by. Repeatable.")
]
RayPorts = Annotated[
    str | None, typer.Option("--ray-ports", metavar="FIRST-LAST", help="Keep Ray to these ports, for a firewall.")
]
Webhook = Annotated[
    str | None,
    typer.Option(
        "--webhook",
        metavar="URL",
        envvar="FARM_WEBHOOK",
        help="Post each sweep's confirmed findings here. Use the variable if the URL is a secret.",
    ),
]
KeepSamplesDays = Annotated[
    float | None,
    typer.Option(
        "--keep-samples-days",
        metavar="DAYS",
        envvar="FARM_KEEP_SAMPLES_DAYS",
        help="Drop raw samples older than this. Summaries and baselines stay. Default: keep everything.",
    ),
]


@app.command()
def serve(
    listen: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="This machine's address, so that others can reach it.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="PORT", help="For the API, the web page and /metrics.")
    ] = 8470,
    ray_ports: RayPorts = None,
    token_file: options.TokenFile = None,
    tls: Annotated[
        bool, typer.Option("--tls", help="Serve HTTPS, which guests need, with a certificate that the head makes.")
    ] = False,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM certificate, followed by its chain.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    name: Name = None,
    icds: Icds = None,
    labels: Labels = None,
    runtimes: options.Runtimes = None,
    no_adapters: Annotated[bool, typer.Option("--no-adapters", help="Offer none of this machine's adapters.")] = False,
    wait: Annotated[
        int, typer.Option(min=0, metavar="SECONDS", help="How long a run waits for an offline or quarantined adapter.")
    ] = 600,
    offline_after: Annotated[
        int, typer.Option(min=2, metavar="SECONDS", help="How long a machine may be silent before it is offline.")
    ] = 20,
    webhook: Webhook = None,
    keep_samples_days: KeepSamplesDays = None,
) -> None:
    """Be the head of a farm.

    It keeps the queue, the store and the schedules, and serves the web page and /metrics.
    """
    with _as_service():
        from farm.cli.terminal import say_unbroken
        from farm.client.token import token_path
        from farm.engine.policy import Policy
        from farm.head import serving
        from farm.head.http.server import Tls
        from farm.head.machine import ThisMachine
        from farm.head.monitoring import MonitoringOptions
        from farm.head.network import port_range

        if bool(tls_cert) != bool(tls_key):
            raise InputError("TLS needs both --tls-cert and --tls-key")
        chosen = serving.HeadOptions(
            listen=listen,
            port=port,
            ray_ports=port_range(ray_ports),
            token_file=token_path(token_file),
            tls=Tls.load(tls_cert, tls_key) if tls_cert and tls_key else None,
            own_certificate=tls,
            machine=None if no_adapters else ThisMachine(name, icds or [], labels or [], runtimes or []),
            policy=Policy(wait_s=wait, offline_after_s=offline_after),
            monitoring=MonitoringOptions(webhook, keep_samples_days),
        )
        serving.serve(chosen, say_unbroken)
        logging.getLogger(__name__).error("Ray has died, so the head starts again")
        os.execv(sys.executable, sys.orig_argv)


@app.command()
def join(
    address: Annotated[
        str, typer.Argument(metavar="HEAD", help="HOST, HOST:PORT or a URL, as `farm serve` prints it.")
    ],
    token_file: options.TokenFile = None,
    name: Name = None,
    icds: Icds = None,
    labels: Labels = None,
    runtimes: options.Runtimes = None,
    ray_ports: RayPorts = None,
) -> None:
    """Offer this machine's adapters to a head.

    It joins again whenever contact is lost.
    """
    with _as_service():
        from farm.client.protocol import head_url
        from farm.client.token import read_full_token, token_path
        from farm.head import joining
        from farm.head.machine import ThisMachine
        from farm.head.network import port_range

        machine = ThisMachine(name, icds or [], labels or [], runtimes or [])
        joining.join(head_url(address), read_full_token(token_path(token_file)), machine, port_range(ray_ports))


@app.command()
def token(
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Print a token that can read and nothing else.")
    ] = False,
    address: options.Address = None,
    token_file: options.TokenFile = None,
) -> None:
    """Print the farm's token.

    Whoever has the full one can run code on every machine.
    """
    from farm.cli.terminal import note, say_unbroken, warn
    from farm.client.local_head import local_head
    from farm.client.remote import connect
    from farm.client.token import create_token, read_full_token, read_only_token, read_token, token_path

    own = None if address else local_head()
    path = token_path(token_file or (own.token_file if own else None))
    if not (address or own or path.exists()):
        create_token(path)
        note(f"Made a new token in {path}, for a head that is started with that file.", None)
    secret = read_only_token(read_token(path)) if read_only else read_full_token(path)
    if address:
        try:
            with connect(address, path) as head:
                head.info()
        except Unreachable as error:
            warn([f"the token was not checked: {error}"])
    say_unbroken(secret)


@contextlib.contextmanager
def _as_service() -> Iterator[None]:
    """Log to stderr, and take Ctrl-C and SIGTERM as the normal way to stop."""
    from farm.cli.terminal import LogFormatter
    from farm.workers.ray.node import require_ray

    require_ray()
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("farm").addHandler(handler)
    logging.getLogger("farm").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        yield
