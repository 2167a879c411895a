"""What the head and its clients agree on. docs/http-api.md describes it."""

import platform
from importlib.metadata import version
from typing import Self

from farm import __version__
from farm.model.base import Hash, Model
from farm.model.job import Job

PREFIX = "/api/v1"
DEFAULT_PORT = 8470
MAX_REQUEST_BYTES = 64 << 20
VERSION_HEADER = "Farm-Version"


class Versions(Model):
    """What a joining machine must share with the head, which sends it Python objects."""

    farm: str
    ray: str
    python: str

    @classmethod
    def here(cls) -> Self:
        return cls(farm=__version__, ray=version("ray"), python=".".join(platform.python_version_tuple()[:2]))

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
