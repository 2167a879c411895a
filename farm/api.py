"""The Python API, for notebooks and scripts. Its names are imported from `farm`."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from farm.engine.local import run_locally
from farm.engine.preparing import prepare
from farm.model.errors import FarmError, InputError
from farm.model.job import MIN_EFFECT, Settings
from farm.model.request import Request
from farm.model.result import Result, headlines, warnings_of
from farm.model.run import State
from farm.store.database import Store
from farm.store.results import load_results
from farm.store.runs import find_run
from farm.verdicts.compare import compare_runs
from farm.verdicts.comparison import Comparison, Verdicts

__all__ = ["Comparison", "FarmError", "InputError", "Measurements", "Result", "compare", "load", "run"]

_COLUMNS = ("status", "reason", "cache", "timer", "median_us", "gbps", "gflops", "roof_us", "hot_us")


@dataclass(frozen=True, repr=False)
class Measurements:
    """A stored run's results: one for each case, configuration and adapter."""

    run: str
    state: State
    results: list[Result]

    @property
    def headlines(self) -> list[Result]:
        """One result for each case and adapter: a failure in any configuration, else the fastest one."""
        return headlines(self.results)

    def rows(self) -> list[dict[str, Any]]:
        """The results as flat dictionaries, ready for a data frame."""
        return [
            {
                "op": result.op,
                "case": result.case,
                "adapter": result.adapter.id,
                "software": result.adapter.software,
                "variant": result.variant,
                **{f"tunables.{name}": value for name, value in result.tunables.items()},
                **{name: getattr(result, name) for name in _COLUMNS},
            }
            for result in self.results
        ]

    def __repr__(self) -> str:
        ok = sum(result.status == "ok" for result in self.results)
        return f"<Measurements {self.run}: {self.state}, {ok} of {len(self.results)} results ok>"


def run(
    *paths: str | os.PathLike[str],
    suite: str | None = None,
    ops: str | Sequence[str] = (),
    cases: str | Sequence[str] = (),
    kernels: str | os.PathLike[str] | None = None,
    adapter: str | None = None,
    check_only: bool = False,
    tuned: bool = False,
    budget: float | None = None,
) -> Measurements:
    """Verify and time cases on one local adapter, as `farm run` does, and store the run."""
    request = Request(
        paths=[Path(path) for path in paths],
        suite=suite,
        ops=_listed(ops),
        cases=_listed(cases),
        adapters=_listed(adapter or ()),
        kernels=None if kernels is None else Path(kernels),
        tuned=tuned,
        settings=_settings(check_only=check_only, budget_s=budget),
    )
    prepared = prepare(request)
    for warning in prepared.warnings:
        warnings.warn(warning, stacklevel=2)
    with Store() as store:
        finished = run_locally(store, prepared)
    measurements = load(finished.run)
    for warning in warnings_of(measurements.results):
        warnings.warn(warning, stacklevel=2)
    return measurements


def load(run: str = "latest", *, samples: bool = False) -> Measurements:
    """A stored run, by its id or a unique prefix. `samples` adds every raw time."""
    with Store() as store:
        found = find_run(store, run)
        return Measurements(found.run, found.state, load_results(store, found.run, samples=samples))


def compare(base: Measurements | str, new: Measurements | str, *, min_effect: float = MIN_EFFECT) -> Verdicts:
    """A list with a verdict for each case and adapter, worst first. Its `adapters` judge each adapter as a whole."""
    ids = [side if isinstance(side, str) else side.run for side in (base, new)]
    with Store() as store:
        return compare_runs(store, *ids, min_effect=_settings(min_effect=min_effect).min_effect)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _settings(**given: float | None) -> Settings:
    try:
        return Settings.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{str(problem['loc'][0]).removesuffix('_s')}: {problem['msg'].lower()}") from error
