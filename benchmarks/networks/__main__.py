"""The built-in operators on shapes as networks have them: `python -m benchmarks.networks`.

The exit code is 1 unless every case is verified and timed.
"""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, Any, NamedTuple

import typer

from benchmarks.networks.cases import drawn_cases, families
from benchmarks.networks.reduction import flat_scan
from benchmarks.shared import run_document
from farm.model.defaults import FOUNDING
from farm.model.errors import InputError

PEERS_FROM_BYTES = 4 << 20
WORST_SHOWN = 5

Json = Mapping[str, Any]


class Timed(NamedTuple):
    op: str
    described: str
    time_us: float
    over_roof: float
    # Eager PyTorch's time over ours, for a case that is large enough.
    speedup: float | None


def main(
    family: Annotated[list[str] | None, typer.Option(metavar="F", help="Only this family. Repeatable.")] = None,
    op: Annotated[list[str] | None, typer.Option("--op", metavar="OP", help="Only this operator. Repeatable.")] = None,
    flat_scans: Annotated[bool, typer.Option("--flat-scans", help="Only scans of 16 million or more.")] = False,
    seed: int = 1,
    count: Annotated[int, typer.Option(min=1, help="Cases for each operator.")] = 6,
    max_mib: Annotated[float, typer.Option(min=0, help="The largest tensor.")] = 256,
    runtime: str = "wgpu",
    peers: Annotated[bool, typer.Option("--peers", help="Also time eager PyTorch.")] = False,
) -> None:
    try:
        chosen, draw = (["CumSum"], flat_scan) if flat_scans else (_chosen(family or [], op or []), None)
        cases = {name: drawn_cases(name, seed, count, int(max_mib * 2**20), draw) for name in chosen}
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    run = _measured(cases, [*(["peers", "--peer", "torch"] if peers else ["run"]), "--runtime", runtime])
    timed, untimed = _sorted_out(run, cases)
    first = run["results"][0]
    ways = sorted({f"{each['cache']}, timer {each['timer']}" for each in run["results"] if each["median_us"]})
    print(f"{first['adapter']['device']}, {runtime}, seed {seed}, run {run['run']}: {'; '.join(ways)}")
    for name, ops in ({"flat scans": chosen} if flat_scans else {**families(), "founding operators": FOUNDING}).items():
        if own := [each for each in timed if each.op in ops]:
            _report(name, own, peers)
    print(f"\n{len(timed)} of {len(timed) + len(untimed)} cases are verified and timed", *untimed, sep="\n  ")
    raise typer.Exit(int(bool(untimed) or run["state"] != "done"))


def _chosen(wanted: Sequence[str], ops: Sequence[str]) -> list[str]:
    if unknown := sorted({*wanted} - families().keys()):
        raise InputError(f"--family: {unknown[0]!r} is none of {', '.join(families())}")
    known = [op for name in wanted or families() for op in families()[name]]
    if unknown := sorted({*ops} - {*known}):
        raise InputError(f"--op: {unknown[0]!r} is none of {', '.join(known)}")
    return [*(ops or known)]


def _measured(cases: Mapping[str, Sequence[Json]], command: Sequence[str]) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        for op, own in cases.items():
            (Path(folder) / f"{op}.json").write_text(json.dumps({"op": op, "cases": own}), encoding="utf-8")
        return run_document(*command, folder)


def _sorted_out(run: Json, cases: Mapping[str, Sequence[Json]]) -> tuple[list[Timed], list[str]]:
    """The cases that have a time and a roof, and what became of each other one."""
    ours = {(each["op"], each["case"]): each for each in run["results"] if each["headline"]}
    theirs = {(each["op"], each["case"]): each["median_us"] for each in run.get("peers", ())}
    timed, untimed = [], []
    for op, case in ((op, case) for op, own in cases.items() for case in own):
        result, described = ours.get((op, case["name"]), {"status": "not run"}), f"{op} {_described(case)}"
        if not (result.get("median_us") and result.get("roof_us")):
            untimed.append(f"{result['status']}: {described}: {result.get('reason') or 'no time beside a roof'}")
            continue
        time_us, peer_us = result["median_us"], theirs.get((op, case["name"]))
        speedup = peer_us / time_us if peer_us and result["traffic_bytes"] >= PEERS_FROM_BYTES else None
        timed.append(Timed(op, f"{described} ({result['variant']})", time_us, time_us / result["roof_us"], speedup))
    return timed, untimed


def _described(case: Json) -> str:
    inputs = [
        f"{name}={each.get('data') or each['dtype'] + str(each['shape'])}" for name, each in case["inputs"].items()
    ]
    return " ".join([*inputs, *(f"{name}={value}" for name, value in case["attrs"].items())])


def _report(name: str, timed: Sequence[Timed], peers: bool) -> None:
    worst = sorted(timed, key=lambda each: -each.over_roof)
    mean = geometric_mean(each.over_roof for each in timed)
    print(
        f"\n{name}, {len(timed)} cases: {mean:.2f}× the roof in the geometric mean, {worst[0].over_roof:.2f}× at worst"
    )
    for each in worst[:WORST_SHOWN]:
        print(f"  {each.over_roof:5.2f}×  {each.time_us:9.1f} µs  {each.described}")
    if speedups := sorted((each.speedup, each.described) for each in timed if each.speedup):
        behind = [pair for pair in speedups if pair[0] < 1]
        print(
            f"  From 4 MiB of traffic up, eager PyTorch takes {geometric_mean(ratio for ratio, _ in speedups):.2f}×"
            f" our time; it is ahead on {len(behind)} of the {len(speedups)} cases that it was timed on"
        )
        for ratio, described in behind[:WORST_SHOWN]:
            print(f"  {ratio:5.2f}×  {described}")
    elif peers:
        print("  Eager PyTorch was timed on no case from 4 MiB of traffic up")


if __name__ == "__main__":
    typer.run(main)
