"""The founding cases at other sizes: `python -m benchmarks.perturbed [--seed N]`.

Every length above 1 moves by up to 30%, and a third each become odd or prime. A kernel that is fast only
at round sizes shows here.
"""

import json
import math
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import typer

from benchmarks.shared import FARM
from farm.cases.selection import Selected, select_cases
from farm.model.case import Case
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.operator import Operator
from farm.ops.problem import output_tensors, pose


def moved(length: int, rng: random.Random) -> int:
    if length == 1:
        return 1
    chosen = max(2, round(length * rng.uniform(0.7, 1.3)))
    kind = rng.choice(["any", "odd", "prime"])
    while kind == "prime" and any(chosen % factor == 0 for factor in range(2, math.isqrt(chosen) + 1)):
        chosen += 1
    return chosen | 1 if kind == "odd" else chosen


def perturbed(selected: Selected, operator: Operator, rng: random.Random) -> dict[str, Any]:
    case = selected.case.model_dump(exclude_defaults=True, exclude={"bench", "vars", "provenance"})
    names = [name for name in case["inputs"] if name not in operator.parameters]
    old = [case["inputs"][name]["shape"] for name in names]
    if selected.op == "SpaceToDepth":
        block = case["attrs"]["blocksize"]
        new = [[moved(n, rng) for n in old[0][:2]] + [moved(n // block, rng) * block for n in old[0][2:]]]
    else:
        # Axes are matched from the right, so that operands still broadcast.
        lengths = {(place, n): moved(n, rng) for shape in old for place, n in enumerate(shape[::-1])}
        new = [[lengths[pair] for pair in enumerate(shape[::-1])][::-1] for shape in old]
    for name, shape in zip(names, new, strict=True):
        case["inputs"][name]["shape"] = shape
    if selected.op == "Slice":
        axis = case["inputs"].get("axes", {}).get("value", 0)
        for bound in (case["inputs"]["starts"], case["inputs"]["ends"]):
            if bound["value"] > 0:
                bound["value"] = round(bound["value"] * new[0][axis] / old[0][axis])
    outputs = output_tensors(operator, pose(operator, Case.model_validate(case)))
    return case | {"outputs": {name: {"dtype": t.dtype, "shape": t.shape} for name, t in outputs.items()}}


def main(seed: int = 1, as_json: bool = typer.Option(False, "--json")) -> None:
    sources, rng = find_sources(), random.Random(seed)
    files: dict[str, dict[str, Any]] = {}
    for selected in select_cases(sources, suite="founding").cases:
        file = files.setdefault(selected.op, {"op": selected.op, "tunableSpace": selected.tunable_space, "cases": []})
        file["cases"].append(perturbed(selected, load_operator(sources[selected.op]), rng))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{op}.json" for op in files]
        for path, file in zip(paths, files.values(), strict=True):
            path.write_text(json.dumps(file), encoding="utf-8")
        command = [*FARM, "run", *map(str, paths), *(["--json"] if as_json else [])]
        raise typer.Exit(subprocess.run(command, check=False).returncode)


if __name__ == "__main__":
    typer.run(main)
