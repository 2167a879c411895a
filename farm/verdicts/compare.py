"""Verdicts on two sets of results, two stored runs, a run and the baselines, or the sides of an `ab` run."""

from collections.abc import Sequence

from farm.model.errors import InputError
from farm.model.job import MIN_EFFECT
from farm.model.result import Result
from farm.store.baselines import baselines_for
from farm.store.database import Store
from farm.store.repeats import Repeats, stored_repeats
from farm.store.results import load_results, settled_results
from farm.store.runs import find_run
from farm.verdicts.comparison import Verdicts
from farm.verdicts.judging import interleaved_evidence, judge, separate_evidence
from farm.verdicts.noise import Noise
from farm.verdicts.pairing import Pair, by_case, pair_up
from farm.verdicts.whole_adapter import judge_adapters


def compare_results(
    base: Sequence[Result], new: Sequence[Result], *, min_effect: float = MIN_EFFECT, repeats: Repeats | None = None
) -> Verdicts:
    """One comparison per case and adapter, worst first. `repeats` are earlier times, which measure the noise."""
    return _judge_separate(pair_up(base, new), min_effect, repeats or {})


def compare_runs(store: Store, base: str, new: str, *, min_effect: float = MIN_EFFECT) -> Verdicts:
    """`base` and `new` are ids, unique prefixes or `latest`."""
    new = find_run(store, new).run
    before, after = settled_results(store, find_run(store, base).run), settled_results(store, new)
    repeats = stored_repeats(store, [*before, *after], without_run=new)
    return compare_results(before, after, min_effect=min_effect, repeats=repeats)


def compare_run(store: Store, run: str, *, min_effect: float = MIN_EFFECT) -> Verdicts:
    """An `ab` run's B against its A, or any other run against the baselines."""
    found = find_run(store, run)
    if found.kind == "ab":
        return compare_sides(load_results(store, found.run), min_effect=min_effect)
    comparisons = compare_with_baselines(store, found.run, min_effect=min_effect)
    if not any(comparison.base_us for comparison in comparisons):
        raise InputError(
            f"no case of run {found.run} has a baseline here; give two runs, rank with --by,"
            " or use `farm baseline accept` on the machine that holds the runs"
        )
    return comparisons


def compare_with_baselines(store: Store, run: str, *, min_effect: float = MIN_EFFECT) -> Verdicts:
    """Each of the run's cases against its accepted baseline; `missing` where it has none."""
    run = find_run(store, run).run
    results = settled_results(store, run)
    baselines = baselines_for(store, results)
    pairs = [Pair([baselines[key]] if key in baselines else [], new) for key, new in by_case(results).items()]
    return _judge_separate(pairs, min_effect, stored_repeats(store, [*baselines.values(), *results], without_run=run))


def compare_sides(results: Sequence[Result], *, min_effect: float = MIN_EFFECT) -> Verdicts:
    """B against A, for the results of an `ab` run."""
    a, b = ([result for result in results if result.side == side] for side in "ab")
    noise = Noise(results, {})
    pairs = pair_up(a, b)
    cases = judge(pairs, lambda pair: interleaved_evidence(pair, noise), min_effect)
    return Verdicts(cases, judge_adapters(pairs, noise, min_effect))


def _judge_separate(pairs: Sequence[Pair], min_effect: float, repeats: Repeats) -> Verdicts:
    results = [result for pair in pairs for result in (*pair.base_results, *pair.new_results)]
    if any(result.side for result in results):
        raise InputError("an `ab` run holds both of its sides; `farm compare RUN` judges it alone")
    unchanged = [(pair.base, pair.new) for pair in pairs if not pair.ruling and not pair.differences]
    noise = Noise(results, repeats, unchanged)
    cases = judge(pairs, lambda pair: separate_evidence(pair, noise), min_effect)
    return Verdicts(cases, judge_adapters(pairs, noise, min_effect))
