"""Whether a time depends on where its buffers lie, and how small a change `farm ab` can see.

python -m benchmarks.repeatability selections [--comparisons 40]
python -m benchmarks.repeatability copy
python -m benchmarks.repeatability slowed [--trials 10]

Every run has a process of its own, as a command's has.
"""

import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.recording import raises_alarm
from benchmarks.slowed_kernels import calibrate, request_for, write_files
from farm.cases.selection import select_cases
from farm.client.running import run_locally
from farm.engine.preparing import prepare, prepare_ab
from farm.model.defaults import AB_BUDGET_S
from farm.model.job import Settings
from farm.model.request import Prepared, Request
from farm.model.result import Result, headlines
from farm.ops.folders import find_sources
from farm.store.database import Store
from farm.store.results import load_results
from farm.verdicts.compare import compare_results, compare_runs, compare_sides
from farm.verdicts.comparison import Verdicts

app = typer.Typer(add_completion=False)

LARGEST_SELECTION = 4
SLOWDOWN, MIN_EFFECT, SLOWED_CASES = 1.03, 0.015, 3
Globs = Annotated[list[str] | None, typer.Option("--case", metavar="GLOB", help="Only these cases.")]


@app.command()
def selections(comparisons: int = 40, seed: int = 0, globs: Globs = None) -> None:
    """Compare one run of the founding suite with runs of a few cases each. Every case gets its turn."""
    with _workplace() as (_, store):
        started = time.monotonic()
        whole = run_locally(store, prepare(Request(suite="founding", cases=globs or []))).run
        results = load_results(store, whole)
        names = [result.case for result in headlines(results) if result.median_us]
        _say(results, f"{len(names)} cases verified and timed in {time.monotonic() - started:.0f} s")
        rng, waiting, stored, alone = random.Random(seed), list[str](), [], []
        for _ in range(comparisons):
            size = rng.randint(1, LARGEST_SELECTION)
            waiting += rng.sample(names, len(names)) if len(waiting) < size else []
            few = run_locally(store, prepare(Request(suite="founding", cases=waiting[:size]))).run
            del waiting[:size]
            stored.append(compare_runs(store, whole, few))
            alone.append(compare_results(results, load_results(store, few)))
    _print_unchanged("in one store", stored)
    _print_unchanged("each in an empty store", alone)


@app.command()
def copy(globs: Globs = None) -> None:
    """`ab` of the built-in kernels with a copy. A comment in each shader makes the driver compile it again."""
    with _workplace() as (folder, store):
        request = Request(suite="founding", cases=globs or [], settings=Settings(budget_s=AB_BUDGET_S))
        started = time.monotonic()
        results = _run(store, prepare_ab(request, _write_copy(folder / "a"), _write_copy(folder / "b", "// A copy.\n")))
    verdicts = compare_sides(results)
    _say(results, f"{len(verdicts)} cases in {time.monotonic() - started:.0f} s")
    _print_unchanged("a folder against its copy", [verdicts])
    close = sum(abs((each.ratio or 0) - 1) <= 0.01 for each in verdicts)
    print(f"  within 1%: {close} of {len(verdicts)} ({close / len(verdicts):.1%})")


@app.command()
def slowed(trials: int = 10, globs: Globs = None) -> None:
    """`ab --min-effect 0.015` on kernels that are given extra work. Earlier, longer runs size that to 3%."""
    with _workplace() as (folder, store):

        def ab(slower: Path, settings: Settings) -> Verdicts:
            request = request_for(cases, base).model_copy(update={"settings": settings})
            return compare_sides(_run(store, prepare_ab(request, base, slower)), min_effect=MIN_EFFECT)

        def slowdowns(slower: Path) -> dict[str, float]:
            return {each.case: each.ratio for each in ab(slower, Settings(precision=0.005, budget_s=1.5)) if each.ratio}

        # Cases with one configuration, spread over the sizes. On the very smallest, any extra work is more than 3%.
        offered = select_cases(find_sources(), suite="smoke", globs=globs or []).cases
        offered = [each for each in offered if globs or not each.tunable_space]
        offered.sort(key=lambda each: sum(spec.tensor.nbytes for spec in each.case.inputs.values()))
        places = {(len(offered) - 1) * (n + 1) // SLOWED_CASES for n in range(SLOWED_CASES)}
        cases = [offered[place] for place in sorted(places)]
        base = _write_copy(folder / "a")
        usual = _run(store, prepare(request_for(cases, base)))
        times = {result.case: result.median_us for result in headlines(usual) if result.median_us}
        slower = calibrate(slowdowns, folder / "b", cases, times, SLOWDOWN)
        found = [
            each for _ in range(trials) for each in ab(slower, Settings(budget_s=AB_BUDGET_S, min_effect=MIN_EFFECT))
        ]
    _say(usual, f"{trials} runs of ab")
    for name, time_us in times.items():
        own = [each for each in found if each.case == name]
        ratio = statistics.geometric_mean(each.ratio for each in own if each.ratio)
        print(
            f"  {name} ({time_us:.1f} µs), {ratio - 1:+.1%} on average: {dict(Counter(each.verdict for each in own))}"
        )


@contextmanager
def _workplace() -> Iterator[tuple[Path, Store]]:
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder) / "farm.sqlite") as store:
        yield Path(folder), store


def _run(store: Store, prepared: Prepared) -> list[Result]:
    return load_results(store, run_locally(store, prepared).run)


def _write_copy(folder: Path, shader_ending: str = "") -> Path:
    files = {name: text for source in find_sources().values() for name, text in source.files.items()}
    mains = {
        name: text + shader_ending for name, text in files.items() if name.endswith(".wgsl") and "fn main(" in text
    }
    return write_files(folder, files | mains)


def _say(results: Sequence[Result], what: str) -> None:
    print(f"{results[0].adapter.device}, {results[0].adapter.driver}: {what}", flush=True)


def _print_unchanged(title: str, comparisons: Sequence[Verdicts]) -> None:
    cases = [each for verdicts in comparisons for each in verdicts if each.base_us and each.new_us]
    alarms = sum(map(raises_alarm, comparisons))
    counts = Counter(each.verdict for each in cases)
    moves = sorted((abs(each.ratio - 1), each.case) for each in cases if each.ratio)
    print(f"{title}:\n  comparisons with a false alarm: {alarms} of {len(comparisons)}")
    print(f"  called same: {counts['same'] / len(cases):.1%} {dict(counts)}")
    print(f"  a case moved by {moves[len(moves) // 2][0]:.1%} in the median, and at most by", end=" ")
    print(", ".join(f"{move:.1%} ({case})" for move, case in reversed(moves[-3:])))


if __name__ == "__main__":
    app()
