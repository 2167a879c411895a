"""How often `farm compare` raises a false alarm, and how often it finds a kernel that is really 10% slower.

python -m benchmarks.verdicts [--pairs 20] [--seconds 480] [--record FILE.jsonl.gz]
python -m benchmarks.verdicts --replay FILE.jsonl.gz
"""

import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import recording
from benchmarks.recording import Judged, Trio, raises_alarm
from benchmarks.slowed_kernels import calibrate, request_for
from farm.cases.selection import select_cases
from farm.client.running import run_locally
from farm.engine.preparing import prepare
from farm.model.request import Request
from farm.model.result import Result, headlines
from farm.ops.folders import find_sources
from farm.store.database import Store
from farm.store.results import load_results

SLOWDOWN = 1.10
SLOWED_CASES = 4


def main(
    pairs: Annotated[int, typer.Option(min=1)] = 20,
    slowed_runs: Annotated[int, typer.Option(min=0, help="Runs of the slowed kernels after each pair.")] = 1,
    seconds: Annotated[float, typer.Option(help="Start no pair that would end later than this.")] = 480,
    case: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Only these smoke cases.")] = None,
    record: Annotated[Path | None, typer.Option(help="Add each pair to this file as it ends.")] = None,
    replay: Annotated[Path | None, typer.Option(help="Judge a recording, and measure nothing.")] = None,
) -> None:
    trios = recording.read(replay) if replay else []
    for trio in () if replay else measure(pairs, slowed_runs, seconds, case or []):
        trios.append(trio)
        if record:
            recording.append(record, trio)
    adapter = trios[0].base[0].adapter
    print(f"\n{adapter.device}, {adapter.driver}: {len(trios)} pairs of {len(headlines(trios[0].base))} cases")
    noise = sorted(statistics.stdev(own) / statistics.mean(own) for own in recording.unchanged_times(trios).values())
    print(f"noise between runs: {statistics.median(noise):.1%} in the median case, {noise[-1]:.1%} in the worst")
    slowdowns = recording.true_slowdowns(trios)
    _print_figures("in one store, pair after pair", list(recording.judge(trios)), slowdowns)
    _print_figures(
        "each pair in an empty store", [each for trio in trios for each in recording.judge([trio])], slowdowns
    )


def measure(pairs: int, slowed_runs: int, seconds: float, globs: list[str]) -> Iterator[Trio]:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder) / "farm.sqlite") as store:

        def run(request: Request) -> list[Result]:
            return load_results(store, run_locally(store, prepare(request)).run)

        smoke = Request(suite="smoke", cases=globs)
        # Evenly from the shortest case to the longest. This first run also fills the driver's shader cache.
        timed = sorted((r.median_us, r.op, r.case) for r in headlines(run(smoke)) if r.median_us)
        picked = [timed[(len(timed) - 1) * index // (SLOWED_CASES - 1)] for index in range(SLOWED_CASES)]
        cases = [
            each
            for each in select_cases(find_sources(), suite="smoke").cases
            if (each.op, each.case.name) in {(op, name) for _, op, name in picked}
        ]
        usual = {name: us for us, _, name in picked}

        def slowdowns(kernels: Path) -> dict[str, float]:
            results = headlines(run(request_for(cases, kernels)))
            return {each.case: each.median_us / usual[each.case] for each in results if each.median_us}

        kernels = calibrate(slowdowns, Path(folder) / "kernels", cases, usual, SLOWDOWN)
        for number in range(1, pairs + 1):
            before = time.monotonic()
            base, again = run(smoke), run(smoke)
            yield Trio(base=base, again=again, slowed=[run(request_for(cases, kernels)) for _ in range(slowed_runs)])
            now = time.monotonic()
            print(f"pair {number} ended at {now - started:.0f} s", flush=True)
            if now - started + (now - before) > seconds:
                return


def _print_figures(title: str, judged: Sequence[Judged], slowdowns: Mapping[str, float]) -> None:
    unchanged = Counter(each.verdict for pair in judged for each in pair.unchanged)
    alarms = sum(raises_alarm(pair.unchanged) for pair in judged)
    print(f"{title}:\n  pairs with a false alarm: {alarms} of {len(judged)}")
    print(f"  unchanged, called same: {unchanged['same'] / unchanged.total():.1%} {dict(unchanged)}")
    for case, slowdown in slowdowns.items():
        verdicts = Counter(each.verdict for pair in judged for each in pair.slowed if each.case == case)
        print(f"  {case}, really slowed by {slowdown:+.1%}: {dict(verdicts)}")


if __name__ == "__main__":
    typer.run(main)
