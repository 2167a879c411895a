"""The round medians of real runs, kept so that their verdicts can be judged again."""

import gzip
import statistics
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.synthetic_store import store_run
from farm.model.base import Model
from farm.model.result import Result, headlines
from farm.store.database import Store
from farm.store.repeats import stored_repeats
from farm.verdicts.compare import compare_results, compare_runs
from farm.verdicts.comparison import Comparison, Verdicts

_KEPT = {
    *("op", "case", "tunables", "adapter", "status", "reason", "cache", "timer"),
    *("median_us", "selection_us", "roof_us", "round_us", "roof_round_us", "case_hash", "source_hash", "kernel_hash"),
    "placements",
}
_RUN: Any = {"__all__": _KEPT}


class Trio(Model):
    """Two runs of unchanged code, and further runs of the cases whose kernel is slowed."""

    base: list[Result]
    again: list[Result]
    slowed: list[list[Result]]


class Judged(NamedTuple):
    unchanged: Verdicts
    slowed: list[Comparison]


def raises_alarm(verdicts: Verdicts) -> bool:
    return bool(verdicts.changed_adapters) or any(each.verdict in ("slower", "faster", "broken") for each in verdicts)


def append(path: Path, trio: Trio) -> None:
    """Each trio is a gzip member of its own, so a recording that is cut short keeps the earlier ones."""
    line = trio.model_dump_json(include={"base": _RUN, "again": _RUN, "slowed": {"__all__": _RUN}})
    with gzip.open(path, "at", encoding="utf-8") as file:
        file.write(line + "\n")


def read(path: Path) -> list[Trio]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [Trio.model_validate_json(line) for line in file]


def times(runs: Iterable[Sequence[Result]]) -> dict[str, list[float]]:
    """Each case's headline times, by its name."""
    found: dict[str, list[float]] = {}
    for run in runs:
        for result in headlines(run):
            if result.median_us:
                found.setdefault(result.case, []).append(result.median_us)
    return found


def unchanged_times(trios: Sequence[Trio]) -> dict[str, list[float]]:
    return times(run for trio in trios for run in (trio.base, trio.again))


def true_slowdowns(trios: Sequence[Trio]) -> dict[str, float]:
    """What each slowed case's extra work really cost, over all the runs: 0.1 is 10%."""
    usual, slowed = unchanged_times(trios), times(run for trio in trios for run in trio.slowed)
    return {case: statistics.median(own) / statistics.median(usual[case]) - 1 for case, own in slowed.items()}


def judge(trios: Sequence[Trio]) -> Iterator[Judged]:
    """What `farm compare` says of each trio in turn, from a store that starts empty and knows no later run."""
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder) / "farm.sqlite") as store:
        store.query("PRAGMA synchronous = OFF")
        for index, trio in enumerate(trios):
            base = store_run(store, f"base-{index:04}", trio.base)
            slowed = [comparison for run in trio.slowed for comparison in _judge_slowed(store, trio, run)]
            yield Judged(compare_runs(store, base, store_run(store, f"again-{index:04}", trio.again)), slowed)


def _judge_slowed(store: Store, trio: Trio, slowed: Sequence[Result]) -> list[Comparison]:
    """The slowed cases take their places in the second run, so that they must be found among the whole suite."""
    names = {(result.op, result.case) for result in slowed}
    mixed = [*slowed, *(result for result in trio.again if (result.op, result.case) not in names)]
    comparisons = compare_results(trio.base, mixed, repeats=stored_repeats(store, [*trio.base, *mixed]))
    return [each for each in comparisons if (each.op, each.case) in names]
