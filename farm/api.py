"""The Python API, for notebooks and scripts. Its names are imported from `farm`."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, Unpack

from farm.client.farm import Farm
from farm.client.messages import CompareQuery, HistoryQuery
from farm.client.opening import open_farm
from farm.client.running import Listener, carry_out, run_locally
from farm.engine.intake import take_in
from farm.engine.revisions import read_side
from farm.model.defaults import AB_BUDGET_S, TUNING_TIMEOUT_S
from farm.model.errors import FarmError, InputError
from farm.model.job import MIN_EFFECT
from farm.model.request import Prepared, Request, build_request, from_options
from farm.model.result import Result, headlines, warnings_of
from farm.model.run import Run, State
from farm.reports.text import lost_notice
from farm.store.database import Store
from farm.verdicts.comparison import Comparison, Verdicts
from farm.verdicts.history import History
from farm.verdicts.totals import totals_of

__all__ = [
    "Comparison",
    "FarmError",
    "History",
    "InputError",
    "Measurements",
    "Result",
    "ab",
    "compare",
    "history",
    "load",
    "run",
    "submit",
    "tune",
]

PathLike = str | os.PathLike[str]
Names = str | Sequence[str]

_COLUMNS = ("status", "reason", "cache", "timer", "median_us", "gbps", "gflops", "roof_us", "hot_us", "bound")


class RunOptions(TypedDict, total=False):
    """What every function that makes a run takes. Each is as the flag of its name."""

    suite: str | None
    ops: Names
    cases: Names
    model: PathLike | Sequence[PathLike]
    dims: Mapping[str, int]
    adapter: Names | None
    runtime: Names
    budget: float | None
    timeout: float | None
    title: str | None
    tags: Mapping[str, str] | None


@dataclass(frozen=True, repr=False)
class Measurements:
    """A stored run's results: one for each case, configuration and adapter."""

    run: str
    state: State
    results: list[Result]
    title: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    user: str | None = None
    commit: str | None = None

    @property
    def headlines(self) -> list[Result]:
        """One result for each case and adapter: a failure in any configuration, else the fastest one."""
        return headlines(self.results)

    @property
    def models(self) -> list[dict[str, Any]]:
        """Each whole model's total on each adapter, as `farm model --json` gives them."""
        return [each.model_dump(mode="json") for each in totals_of(self.results)]

    def rows(self) -> list[dict[str, Any]]:
        """The results as flat dictionaries, ready for a data frame."""
        return [
            {
                "op": result.op,
                "case": result.case,
                "adapter": result.adapter.id,
                "runtime": result.adapter.runtime,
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


# Whether this process's latest run was made by `run`. FARM_ADDRESS then does not lead `latest` away from it.
_latest_is_local = False


def run(
    *paths: PathLike,
    kernels: PathLike | None = None,
    icd: PathLike | None = None,
    check_only: bool = False,
    tuned: bool = False,
    **options: Unpack[RunOptions],
) -> Measurements:
    """Verify and time cases on one local adapter, as `farm run` does, and store the run in this home."""
    global _latest_is_local
    prepared = _warned(take_in(_request(paths, options, kernels=kernels, check_only=check_only, tuned=tuned)))
    with Store() as store:
        finished = run_locally(store, prepared, _LISTENER, icds=[Path(icd)] if icd else [])
    _latest_is_local = True
    with open_farm(None, None) as farm:
        return _measurements(finished, _results(farm, finished))


def submit(
    *paths: PathLike,
    kernels: PathLike | None = None,
    check_only: bool = False,
    tuned: bool = False,
    shard: bool = False,
    address: str | None = None,
    token_file: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Measurements:
    """Verify and time cases on every adapter, as `farm submit` does, and wait for the results."""
    request = _request(paths, options, kernels=kernels, check_only=check_only, tuned=tuned, shard=shard)
    prepared = _warned(take_in(request))
    with _open(address, token_file, needs_queue=True) as farm:
        finished = carry_out(farm, prepared, _LISTENER)
        return _measurements(finished, _results(farm, finished))


def ab(
    a: PathLike,
    b: PathLike,
    *paths: PathLike,
    accept_checks: bool = False,
    min_effect: float = MIN_EFFECT,
    address: str | None = None,
    token_file: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Verdicts:
    """Time two kernel folders in turn, as `farm ab` does, and judge B against A. Either may be `REV:PATH`."""
    options["budget"] = AB_BUDGET_S if options.get("budget") is None else options["budget"]
    request = _request(paths, options, accept_checks=accept_checks, min_effect=min_effect).for_ab()
    prepared = _warned(take_in(request, sides=(read_side(a), read_side(b))))
    with _open(address, token_file, needs_queue=True) as farm:
        finished = carry_out(farm, prepared, _LISTENER)
        _results(farm, finished)
        return _verdicts(farm, CompareQuery(run=finished.run, min_effect=min_effect))


def tune(
    *paths: PathLike,
    kernels: PathLike | None = None,
    search: float | None = None,
    address: str | None = None,
    token_file: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Measurements:
    """Search as `farm tune` does. The results are each case's winner on each adapter, and the searches that failed."""
    options["timeout"] = TUNING_TIMEOUT_S if options.get("timeout") is None else options["timeout"]
    prepared = _warned(take_in(_request(paths, options, kernels=kernels, search_s=search), tune=True))
    with _open(address, token_file, needs_queue=True) as farm:
        finished = carry_out(farm, prepared, _LISTENER)
        failed = [result for result in _results(farm, finished) if result.status != "ok"]
        winners = [winner for of_case in farm.winners(prepared.submission.jobs) for winner in of_case]
    return _measurements(finished, [*winners, *failed])


def load(
    run: str = "latest", *, samples: bool = False, address: str | None = None, token_file: PathLike | None = None
) -> Measurements:
    """A stored run, by its id, a unique prefix or `latest~N`. `samples` adds every raw time."""
    with _open(address, token_file, runs=[run]) as farm:
        found = farm.progress(run).run
        return _measurements(found, farm.results(found.run, samples=samples))


def compare(
    base: Measurements | str,
    new: Measurements | str | None = None,
    *,
    min_effect: float = MIN_EFFECT,
    base_adapter: str | None = None,
    new_adapter: str | None = None,
    address: str | None = None,
    token_file: PathLike | None = None,
) -> Verdicts:
    """A list with a verdict for each case and adapter, worst first. Its `adapters` judge each adapter as a whole.

    One run alone is judged against the baselines, or its `new_adapter` against its `base_adapter`.
    """
    runs = [side if isinstance(side, str) else side.run for side in (base, new) if side is not None]
    sides = {"run": runs[0]} if new is None else {"base": runs[0], "run": runs[1]}
    adapters = {"base_adapter": base_adapter, "new_adapter": new_adapter}
    query = from_options(CompareQuery, {**sides, **adapters, "min_effect": min_effect})
    with _open(address, token_file, runs=runs) as farm:
        return _verdicts(farm, query)


def history(
    *,
    ops: Names = (),
    cases: Names = (),
    adapter: Names = (),
    last: int = 100,
    by_commit: bool = False,
    address: str | None = None,
    token_file: PathLike | None = None,
) -> list[History]:
    """Each case's times on each adapter and the steps in them, as `farm history` finds them."""
    given = {"ops": _listed(ops), "cases": _listed(cases), "adapters": _listed(adapter), "last": last}
    with _open(address, token_file) as farm:
        return farm.history(from_options(HistoryQuery, {**given, "by_commit": by_commit}))


def _open(
    address: str | None, token_file: PathLike | None, *, runs: Sequence[str] = (), needs_queue: bool = False
) -> AbstractContextManager[Farm]:
    global _latest_is_local
    if needs_queue:
        _latest_is_local = False
    stays_here = _latest_is_local and any(run.startswith("latest") for run in runs)
    if address is None and not stays_here:
        address = os.environ.get("FARM_ADDRESS")
    token_file = token_file or os.environ.get("FARM_TOKEN_FILE")
    return open_farm(address, Path(token_file) if token_file else None, runs=runs, needs_queue=needs_queue)


def _request(paths: Sequence[PathLike], options: RunOptions, kernels: PathLike | None = None, **fields: Any) -> Request:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    model = options.get("model") or ()
    models = [model] if isinstance(model, str | os.PathLike) else model
    return build_request(
        {
            "paths": [Path(path) for path in paths],
            "kernels": None if kernels is None else Path(kernels),
            "ops": _listed(options.get("ops")),
            "cases": _listed(options.get("cases")),
            "models": [Path(each) for each in models],
            "dims": [f"{name}={size}" for name, size in (options.get("dims") or {}).items()],
            "adapters": _listed(options.get("adapter") or ()),
            "runtimes": _listed(options.get("runtime")),
            "budget_s": options.get("budget"),
            "timeout_s": options.get("timeout"),
            **{name: options.get(name) for name in ("suite", "title", "tags")},
            **fields,
        }
    )


def _listed(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _warn(messages: Iterable[str]) -> None:
    """For the helpers that a public function calls: the warning names the line that called that function."""
    for message in messages:
        warnings.warn(message, stacklevel=4)


_LISTENER = Listener(tell=lambda note: _warn([note]))


def _warned(prepared: Prepared) -> Prepared:
    _warn(prepared.warnings)
    _warn([lost_notice(prepared.lost)] if prepared.lost else [])
    return prepared


def _results(farm: Farm, run: Run) -> list[Result]:
    results = farm.results(run.run)
    _warn(warnings_of(results))
    return results


def _verdicts(farm: Farm, query: CompareQuery) -> Verdicts:
    judgement = farm.compare(query)
    _warn(judgement.warnings)
    return judgement.verdicts


def _measurements(run: Run, results: list[Result]) -> Measurements:
    return Measurements(run.run, run.state, results, run.title, run.tags, run.user, run.commit)
