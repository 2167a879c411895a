"""What a user asks to have measured, before and after its files are read."""

from dataclasses import dataclass
from pathlib import Path

from farm.model.base import Model
from farm.model.job import Settings, Submission


class Request(Model):
    """The options that `submit`, `run`, `tune`, `ab` and schedules share."""

    paths: list[Path] = []
    suite: str | None = None
    ops: list[str] = []
    cases: list[str] = []
    adapters: list[str] = []
    kernels: Path | None = None
    shard: bool = False
    tuned: bool = False
    settings: Settings = Settings()
    title: str = ""
    tags: dict[str, str] = {}

    @property
    def description(self) -> str:
        """The title, or else what is selected."""
        parts = [f"suite {self.suite}"] if self.suite else []
        parts += [f"kernels {self.kernels.resolve().name}"] if self.kernels else []
        selected = " ".join([*parts, *(path.name for path in self.paths), *self.ops, *self.cases])
        return self.title or selected or "suite all"


@dataclass(frozen=True)
class Prepared:
    submission: Submission
    # The cases and operator folders that the jobs name, by hash.
    blobs: dict[str, bytes]
    warnings: list[str]
