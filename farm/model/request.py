"""What a user asks to have measured, before and after its files are read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import Field, ValidationError, ValidationInfo, field_validator

from farm.model.base import Model
from farm.model.defaults import ALL_RUNTIMES
from farm.model.errors import InputError
from farm.model.job import Origin, Settings, Submission

M = TypeVar("M", bound=Model)


class Request(Model):
    """The options that `submit`, `run`, `tune`, `ab` and schedules share."""

    paths: list[Path] = []
    suite: str | None = None
    ops: list[str] = []
    cases: list[str] = []
    # ONNX files in place of cases, and NAME=SIZE for each of their open dimensions.
    models: list[Path] = []
    dims: list[str] = []
    adapters: list[str] = []
    runtimes: list[str] = []
    kernels: Path | None = None
    shard: bool = False
    tuned: bool = False
    # For `tune`: how long it may search for each case.
    search_s: float | None = Field(default=None, gt=0, le=86400)
    settings: Settings = Settings()
    title: str = ""
    tags: dict[str, str] = {}

    @field_validator("runtimes")
    @classmethod
    def _are_known(cls, names: list[str]) -> list[str]:
        if unknown := [name for name in names if name not in ALL_RUNTIMES]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(ALL_RUNTIMES)}")
        return names

    @field_validator("models")
    @classmethod
    def _stand_alone(cls, models: list[Path], info: ValidationInfo) -> list[Path]:
        if models and any(info.data.get(name) for name in ("paths", "suite", "ops", "cases")):
            raise ValueError("a model brings its own cases, so it takes no case files, suite, operators or cases")
        return models

    @field_validator("dims")
    @classmethod
    def _have_a_model(cls, dims: list[str], info: ValidationInfo) -> list[str]:
        if dims and info.data.get("models") == []:
            raise ValueError("sizes a model's dimensions, but no model is given")
        return dims

    @property
    def names_files(self) -> bool:
        return bool(self.paths or self.kernels or self.models)

    def for_ab(self) -> Self:
        """Unless a deadline was given, it leaves room for the budget."""
        if "timeout_s" in self.settings.model_fields_set:
            return self
        settings = self.settings.model_copy(update={"timeout_s": self.settings.timeout_s + self.settings.budget_s})
        return self.model_copy(update={"settings": settings})

    def anchored(self) -> Self:
        """For another working folder. Links are left unresolved, so that one can be pointed at a new release."""
        paths = {name: [path.absolute() for path in getattr(self, name)] for name in ("paths", "models")}
        return self.model_copy(update={**paths, "kernels": self.kernels and self.kernels.absolute()})

    @property
    def description(self) -> str:
        """The title, or else what is selected."""
        parts = [f"suite {self.suite}"] if self.suite else []
        parts += [f"kernels {self.kernels.resolve().name}"] if self.kernels else []
        selected = " ".join(
            [*parts, *(path.name for path in (*self.paths, *self.models)), *self.dims, *self.ops, *self.cases]
        )
        return self.title or selected or "suite all"


@dataclass(frozen=True)
class Prepared:
    submission: Submission
    # The cases and operator folders that the jobs name, by hash.
    blobs: dict[str, bytes]
    warnings: list[str]
    # In an `ab` run: the operator and name of each case that A has and B lacks.
    lost: list[tuple[str, str]] = field(default_factory=list)


def build_request(given: dict[str, Any], spell: Callable[[str], str] = str) -> Request:
    """From the fields of a Request and of its Settings. None is the default, as in `from_options`."""
    settings = {name: value for name, value in given.items() if name in Settings.model_fields}
    own = {name: value for name, value in given.items() if name not in settings}
    from_options(Origin, {"title": given.get("title"), "tags": given.get("tags")}, spell)
    return from_options(Request, {**own, "settings": from_options(Settings, settings, spell)}, spell)


def from_options(kind: type[M], given: dict[str, Any], spell: Callable[[str], str] = str) -> M:
    """A field that is None takes its default. An error names the option, which `spell` writes as the user did."""
    try:
        return kind.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(
            f"{spell(str(problem['loc'][0]).removesuffix('_s'))}: {cause[:1].lower()}{cause[1:]}"
        ) from error
