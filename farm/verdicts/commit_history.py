"""Each case's times by commit, for kernels that were run from clean commits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from farm.measure.evidence import FALSE_ALARM_RATE
from farm.model.adapter import Adapter
from farm.model.job import MIN_EFFECT
from farm.model.result import precedence
from farm.store.database import Store
from farm.store.history import Entry, known_adapters, run_entries, runs_of_commits
from farm.verdicts.history import RUNS, History, HistoryStep, history_of

# A repository's first commit, the kernels' folder, an adapter, an operator and a case.
_Series = tuple[str, str, str, str, str]
# A commit's time, depth and hash, which sort as the commits do.
_Place = tuple[int, int, str]
_OF_THE_KERNEL = ("kernel", "variant", "tunables")


def find_commit_histories(
    store: Store, wanted: Callable[[Adapter, str, str], bool] = lambda *_: True, *, commits: int = RUNS
) -> list[History]:
    """Old commits can be measured at any time, so a history stays with one driver.

    Those that are not wanted share the chance of a false step too, as in `find_histories`.
    """
    adapters = known_adapters(store)
    series: dict[_Series, dict[_Place, list[Entry]]] = {}
    for run in runs_of_commits(store):
        if not (checkout := run.checkout) or not run.commit or run.dirty:
            continue
        for (adapter, op, case), entries in run_entries(store, run.run).items():
            if op in checkout.ops:
                by_commit = series.setdefault((checkout.first_commit or "", checkout.folder, adapter, op, case), {})
                place = checkout.committed_at, checkout.depth, run.commit
                by_commit.setdefault(place, []).append(min(entries, key=precedence))
    histories = []
    for (_, folder, adapter, op, case), by_commit in sorted(series.items()):
        if not wanted(adapters[adapter], op, case):
            continue
        line = {place[-1]: _standing(by_commit[place]) for place in sorted(by_commit)[-commits:]}
        plain = history_of(
            store, op, case, adapters[adapter], list(line.values()), MIN_EFFECT, FALSE_ALARM_RATE / len(series)
        )
        histories.append(_with_commits(plain, folder, {entry.run: commit for commit, entry in line.items()}))
    return histories


def _standing(runs: Sequence[Entry]) -> Entry:
    """Of one commit's runs: a wrong output, or else the latest time. The fastest would flatter it."""
    return max(runs, key=lambda entry: (entry.status == "wrong", entry.median_us is not None, entry.measured_at))


def _with_commits(history: History, folder: str, commits: Mapping[str, str]) -> History:
    points = [point.model_copy(update={"commit": commits[point.run]}) for point in history.points]
    order = list(commits)
    steps = sorted(_steps(history, commits), key=lambda step: order.index(step.run))
    return history.model_copy(update={"kernels": folder, "points": points, "steps": steps})


def _steps(history: History, commits: Mapping[str, str]) -> Iterator[HistoryStep]:
    for step in history.steps:
        runs = [point.run for point in history.points if point.median_us or not step.ratio]
        before = next(old for old, new in pairwise(runs) if new == step.run)
        # If the commits run the same program, it is the machine that changed speed.
        idle = step.ratio and not any(each.what in _OF_THE_KERNEL for each in step.differences)
        named = {"commit": commits[step.run], "previous_commit": commits[before]}
        yield step.model_copy(update={**named, "verdict": "unclear" if idle else step.verdict})
