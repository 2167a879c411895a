"""What the head and its clients agree on. docs/http-api.md describes it."""

import platform
from importlib.metadata import distributions
from typing import Self
from urllib.parse import quote, urlencode, urlsplit

from farm import __version__
from farm.model.base import Hash, Model
from farm.model.errors import InputError
from farm.model.job import MIN_EFFECT, Job

PREFIX = "/api/v1"
GUEST_PAGE = "/guest"
DEFAULT_PORT = 8470
MAX_REQUEST_BYTES = 64 << 20
# An import is all or nothing, so it travels as one request.
MAX_IMPORT_BYTES = 512 << 20
VERSION_HEADER = "Farm-Version"
# Tells an unknown run from other bad requests.
ERROR_HEADER = "Farm-Error"
UNKNOWN_RUN = "unknown-run"


def head_url(address: str) -> str:
    """`host`, `host:port` or a URL, as a URL."""
    bare = "://" not in address
    try:
        parts = urlsplit(f"http://{address}" if bare else address)
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError as error:
        raise InputError(f"{address!r} is not a head's address: {error}") from None
    plain = address.isprintable() and " " not in address and not (parts.username or parts.query or parts.fragment)
    if parts.scheme not in ("http", "https") or not parts.hostname or not plain:
        raise InputError("a head's address is HOST, HOST:PORT, or an http:// or https:// URL with no password")
    suffix = f":{DEFAULT_PORT}" if bare and port is None else ""
    return f"{parts.scheme}://{parts.netloc}{suffix}{parts.path.rstrip('/')}"


def run_page(run: str) -> str:
    """The path of a run's report, to follow the head's URL."""
    return f"/runs/{quote(run, safe='')}"


def guest_page(secret: str) -> str:
    """The path of an invitation, to follow the head's URL. Browsers keep a fragment out of their requests."""
    return f"{GUEST_PAGE}#{secret}"


def comparison_page(
    run: str,
    base: str | None = None,
    base_adapter: str | None = None,
    new_adapter: str | None = None,
    min_effect: float = MIN_EFFECT,
) -> str:
    """The path of a comparison, to follow the head's URL. It takes the fields of a `CompareQuery`."""
    effect = None if min_effect == MIN_EFFECT else min_effect
    fields = {"base": base, "run": run, "base_adapter": base_adapter, "new_adapter": new_adapter, "min_effect": effect}
    return "/compare?" + urlencode({name: value for name, value in fields.items() if value})


class Versions(Model):
    """What a joining machine must share with the head, which sends it Python objects."""

    farm: str
    ray: str
    python: str

    @classmethod
    def here(cls) -> Self:
        ray = next((found.version for found in distributions(name="ray")), "none")
        return cls(farm=__version__, ray=ray, python=".".join(platform.python_version_tuple()[:2]))

    def mismatch(self, head: Self) -> str | None:
        pairs = [("farm", self.farm, head.farm), ("Ray", self.ray, head.ray), ("Python", self.python, head.python)]
        ours = " and ".join(f"{name} {mine}" for name, mine, wanted in pairs if mine != wanted)
        theirs = " and ".join(f"{name} {wanted}" for name, mine, wanted in pairs if mine != wanted)
        return f"this machine has {ours} but the head has {theirs}, so install {theirs} here" if ours else None


class HeadInfo(Model):
    versions: Versions
    ray_address: str
    # New each time the head starts.
    session: str
    offline_after_s: float


class BlobNames(Model):
    hashes: list[Hash]


class Blobs(Model):
    blobs: dict[Hash, str]


class Jobs(Model):
    jobs: list[Job]


class Resumption(Model):
    save_tensors: bool = False


class HeartbeatAnswer(Model):
    # Whether the machine should look for its adapters again.
    quarantined: bool


class Failure(Model):
    error: str
