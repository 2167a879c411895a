"""Verdicts on two sets of results, two runs, a run and the baselines, or two adapters or sides of one run."""

from collections.abc import Sequence

from farm.model.adapter import Adapter
from farm.model.errors import InputError
from farm.model.filters import matches
from farm.model.job import MIN_EFFECT
from farm.model.names import as_ids
from farm.model.result import Result
from farm.store.baselines import baselines_for
from farm.store.database import Store
from farm.store.repeats import Repeats, stored_repeats
from farm.store.results import load_results, settled_results
from farm.store.runs import find_run, run_adapters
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


def compare_adapters(store: Store, run: str, base: str, new: str, *, min_effect: float = MIN_EFFECT) -> Verdicts:
    """One adapter of a run against another. `base` and `new` are selectors, as --adapter takes them."""
    found = find_run(store, run)
    if found.kind == "ab":
        raise InputError(f"run {found.run} is an `ab` run, whose sides are kernels; leave out --base and --new")
    adapters = run_adapters(store, found.run)
    ids = _the_adapter(adapters, "--base", base), _the_adapter(adapters, "--new", new)
    if ids[0] == ids[1]:
        raise InputError(f"--base and --new both select {ids[0]}; the run has: {_listed(adapters)}")
    results = settled_results(store, found.run)
    before, after = ([result for result in results if result.adapter.id == name] for name in ids)
    repeats = stored_repeats(store, [*before, *after], without_run=found.run)
    return compare_results(before, after, min_effect=min_effect, repeats=repeats)


def compare_run(store: Store, run: str, *, min_effect: float = MIN_EFFECT) -> Verdicts:
    """An `ab` run's B against its A, or any other run against the baselines."""
    found = find_run(store, run)
    if found.kind == "ab":
        return compare_sides(load_results(store, found.run), min_effect=min_effect)
    comparisons = compare_with_baselines(store, found.run, min_effect=min_effect)
    if not any(comparison.base_us for comparison in comparisons):
        raise InputError(
            f"no case of run {found.run} has a baseline; give two runs, rank with --by,"
            " or make some with `farm baseline accept RUN`"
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
    alike = [(pair.base, pair.new) for pair in pairs if not pair.ruling and not pair.differences]
    # Two adapters can look alike in every field, and what sets their times apart is still no noise.
    unchanged = [(base, new) for base, new in alike if base.adapter.id == new.adapter.id]
    noise = Noise(results, repeats, unchanged)
    cases = judge(pairs, lambda pair: separate_evidence(pair, noise), min_effect)
    return Verdicts(cases, judge_adapters(pairs, noise, min_effect))


def _the_adapter(adapters: Sequence[Adapter], option: str, selector: str) -> str:
    [exact] = as_ids([selector], adapters)
    found = [adapter for adapter in adapters if matches(adapter, exact)]
    if not found:
        raise InputError(f"{option} {selector!r} matches none of the run's adapters: {_listed(adapters)}")
    if len(found) > 1:
        raise InputError(f"{option} {selector!r} matches several of the run's adapters; name one: {_listed(found)}")
    return found[0].id


def _listed(adapters: Sequence[Adapter]) -> str:
    return ", ".join(adapter.id for adapter in adapters)
