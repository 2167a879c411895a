"""A head's HTTP side in this process: the real routes, store and coordinator, but no Ray and so no machines."""

import gzip
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from farm.client.local import LocalFarm
from farm.client.protocol import HeadInfo, Versions
from farm.client.token import read_only_token
from farm.engine.coordinator import Coordinator
from farm.engine.policy import Policy
from farm.head.guests.reception import Reception
from farm.head.http.access import Keys
from farm.head.http.app import create_app
from farm.head.http.connections import Limits
from farm.head.http.server import answering
from farm.store.database import Store
from farm.workers.ray.link import RayLink

TOKEN = "full-token-of-the-test-head"
READ_ONLY = read_only_token(TOKEN)
SESSION = "session"


@dataclass
class Served:
    farm: LocalFarm
    port: int
    url: str

    def http(self, token=TOKEN, path="/api/v1", **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url + path, headers=headers, timeout=60, trust_env=False, **options)

    def env(self, folder, token=TOKEN):
        """For a command on another machine."""
        (folder / "copied-token").touch(0o600)
        (folder / "copied-token").write_text(token)
        return {"FARM_ADDRESS": self.url, "FARM_TOKEN_FILE": str(folder / "copied-token")}


@contextmanager
def served(path, *, token=TOKEN, port=0, tls=None, limits=Limits(connections=100), offline_after_s=20):  # noqa: B008
    listening = socket.create_server(("127.0.0.1", port))
    port = listening.getsockname()[1]
    info = HeadInfo(versions=Versions.here(), ray_address="127.0.0.1:1", session=SESSION, offline_after_s=20)
    with (
        Store(path) as store,
        Coordinator(store, Policy(), RayLink, head=True) as coordinator,
        tempfile.TemporaryDirectory(dir="/tmp") as sockets,
    ):
        reception = Reception(store, coordinator.fleet, "0" * 56, Path(sockets), offline_after_s)
        farm, keys = LocalFarm(store, coordinator), Keys(token)
        with answering(create_app(farm, coordinator.fleet, info, keys, reception), listening, keys.access, tls, limits):
            yield Served(farm, port, f"{'https' if tls else 'http'}://127.0.0.1:{port}")


def released_store(folder):
    """A copy of a store that the first release wrote."""
    folder.mkdir(parents=True, exist_ok=True)
    packed = Path(__file__).parents[1] / "store/released/format-1.sqlite.gz"
    (folder / "farm.sqlite").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder / "farm.sqlite"


def certificate(folder, name="localhost", issuer=None):
    """The files of a new certificate and its key. `issuer` is another such pair."""
    files = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}", "-out", files[0], "-keyout", files[1]]
    command += (
        ["-CA", issuer[0], "-CAkey", issuer[1]] if issuer else ["-addext", "keyUsage=keyCertSign,digitalSignature"]
    )
    subprocess.run(command, check=True, capture_output=True)
    return files
