"""Each case's times on each adapter, the steps in them, and what changed at each step."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field

from farm.measure.evidence import FALSE_ALARM_RATE
from farm.model.adapter import Adapter, has_version
from farm.model.base import Model
from farm.model.job import MIN_EFFECT
from farm.model.result import FAILED, Status, precedence
from farm.store.database import Store
from farm.store.history import Entry, case_entries, known_adapters, load_result, measured_cases
from farm.store.repeats import stored_repeats
from farm.verdicts.compare import compare_results
from farm.verdicts.comparison import Verdict
from farm.verdicts.differences import INCOMPARABLE, Difference, differences
from farm.verdicts.noise import noise_along, roof_change
from farm.verdicts.steps import find_levels

RUNS = 100

# Set only in a history by commit, and left out of the JSON of any other.
ByCommit = Annotated[str | None, Field(exclude_if=lambda value: value is None)]


class Point(Model):
    run: str
    measured_at: datetime
    status: Status
    median_us: float | None
    commit: ByCommit = None


class HistoryStep(Model):
    """`run` is the first after the step."""

    run: str
    measured_at: datetime
    verdict: Verdict
    # The levels on either side, their ratio, and how many runs the new level has held for.
    base_us: float | None = None
    new_us: float | None = None
    ratio: float | None = None
    runs: int | None = None
    differences: list[Difference]
    # The measured commits on either side of the step.
    commit: ByCommit = None
    previous_commit: ByCommit = None


class History(Model):
    op: str
    case: str
    # The latest; the history runs on through earlier drivers of the same card, runtime and back end.
    adapter: Adapter
    points: list[Point]
    steps: list[HistoryStep]
    # The folder that holds the operator, from the repository's root.
    kernels: ByCommit = None


def find_histories(
    store: Store,
    wanted: Callable[[Adapter, str, str], bool] = lambda *_: True,
    *,
    runs: int = RUNS,
    min_effect: float = MIN_EFFECT,
) -> list[History]:
    """`wanted` takes an adapter, an operator and a case. `runs` is how far back to look on each card.

    All the store's cases share the chance of a false step, so that what is found does not depend on what is wanted.
    """
    adapters = known_adapters(store)
    by_card: dict[str, list[Adapter]] = {}
    for adapter in adapters.values():
        by_card.setdefault(adapter.card, []).append(adapter)
    cases, histories = measured_cases(store), []
    for card, op, case in cases:
        if chosen := {adapter.id for adapter in by_card.get(card, []) if wanted(adapter, op, case)}:
            lines = _lines(case_entries(store, card, op, case, runs), adapters)
            for line in lines:
                if any(entry.adapter in chosen for entry in line):
                    error_rate = FALSE_ALARM_RATE / len(cases) / len(lines)
                    latest = adapters[line[-1].adapter]
                    histories.append(history_of(store, op, case, latest, line, min_effect, error_rate))
    return histories


def history_of(
    store: Store, op: str, case: str, adapter: Adapter, line: Sequence[Entry], min_effect: float, error_rate: float
) -> History:
    steps = [*_timing_steps(store, line, adapter, min_effect, error_rate), *_faults(store, line)]
    points = [Point(run=e.run, measured_at=_when(e), status=e.status, median_us=e.median_us) for e in line]
    steps.sort(key=lambda step: step.measured_at)
    return History(op=op, case=case, adapter=adapter, points=points, steps=steps)


def _lines(entries: Sequence[Entry], adapters: Mapping[str, Adapter]) -> list[list[Entry]]:
    """One entry per run. A driver continues another's line, unless they were there to be compared."""
    by_adapter: dict[str, dict[str, Entry]] = {}
    for entry in entries:
        by_run = by_adapter.setdefault(entry.adapter, {})
        by_run[entry.run] = min(by_run.get(entry.run, entry), entry, key=precedence)
    lines: list[list[Entry]] = []
    for name, by_run in by_adapter.items():
        own = list(by_run.values())
        earlier = next((line for line in lines if _continues(own, adapters[name], line, adapters)), None)
        if earlier is None:
            lines.append(own)
        else:
            earlier += own
    return [sorted(line, key=lambda entry: entry.measured_at) for line in lines]


def _continues(own: Sequence[Entry], adapter: Adapter, line: Sequence[Entry], adapters: Mapping[str, Adapter]) -> bool:
    first = adapters[line[0].adapter]
    side_by_side = {entry.run for entry in own} & {entry.run for entry in line}
    if side_by_side or first.lineage != adapter.lineage:
        return False
    other_builds = [entry for entry in line if adapters[entry.adapter].plain_driver == adapter.plain_driver]
    if has_version(adapter.plain_driver):
        return not other_builds
    # With no version, every update is another build. It is one if the old build was not measured again.
    return all(entry.measured_at < own[0].measured_at for entry in other_builds)


def _timing_steps(
    store: Store, line: Sequence[Entry], adapter: Adapter, min_effect: float, error_rate: float
) -> Iterator[HistoryStep]:
    timed = [entry for entry in line if entry.median_us]
    times = [entry.median_us for entry in timed if entry.median_us]
    if len(times) > 1:
        for before, after in pairwise(find_levels(times, noise_along(times, adapter), min_effect, error_rate)):
            old, new = (load_result(store, entry.id) for entry in timed[after.start - 1 : after.start + 1])
            ratio = after.time / before.time
            verdict: Verdict = "slower" if ratio > 1 else "faster"
            if min(before.runs, after.runs) == 1:
                # A level of one run must also convince `farm compare`, which looks at its rounds and its roof.
                repeats = stored_repeats(store, [old], without_run=timed[after.start].run)
                [check] = compare_results([old], [new], min_effect=min_effect, repeats=repeats)
                verdict = verdict if check.verdict == verdict else "unclear"
            changed = differences(old, new)
            if any(each.what in INCOMPARABLE for each in changed):
                verdict = "unclear"
            if roof_change(old, new) / math.log(ratio) > 0.5:
                changed.append(Difference(what="roof", base=f"{old.roof_us:.1f} µs", new=f"{new.roof_us:.1f} µs"))
            levels = {"base_us": before.time, "new_us": after.time, "ratio": ratio, "runs": after.runs}
            yield _step(timed[after.start], verdict, changed, **levels)


def _faults(store: Store, line: Sequence[Entry]) -> Iterator[HistoryStep]:
    for before, after in pairwise(line):
        if (before.status in FAILED) != (after.status in FAILED):
            changed = differences(load_result(store, before.id), load_result(store, after.id))
            yield _step(after, "broken" if after.status in FAILED else "fixed", changed)


def _step(first: Entry, verdict: Verdict, changed: list[Difference], **level: Any) -> HistoryStep:
    return HistoryStep(run=first.run, measured_at=_when(first), verdict=verdict, differences=changed, **level)


def _when(entry: Entry) -> datetime:
    return datetime.fromtimestamp(entry.measured_at, UTC)
