"""A model's nodes, merged into case files, and a list of those left out."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from farm.cases.from_model.loading import nested_nodes
from farm.cases.from_model.reading import INSIDE, read_models
from farm.cases.locations import BENCH
from farm.cases.writer import case_file_text
from farm.model.case import Case, Provenance
from farm.model.errors import InputError
from farm.ops.folders import find_sources


class Written(NamedTuple):
    op: str
    path: str
    cases: int
    nodes: int
    notes: list[str]


class LeftOut(NamedTuple):
    op: str
    nodes: int
    reason: str


def derive_cases(
    path: Path, dimensions: Sequence[str], kernels: Path | None, folder: Path, *, overwrite: bool = False
) -> tuple[list[Written], list[LeftOut]]:
    """Writes `folder/<Op>/bench.json` for each known operator in the model."""
    [model] = read_models([path], dimensions, find_sources(kernels))
    alike: dict[str, dict[str, list[Case]]] = {}
    missed: Counter[tuple[str, str]] = Counter()
    for node, made in zip(model.graph.nodes, model.cases, strict=True):
        missed.update((str(inner.op_type), INSIDE) for inner in nested_nodes(node.proto))
        if isinstance(made, str):
            missed[node.kind, made] += 1
        else:
            alike.setdefault(made.op, {}).setdefault(made.case.name, []).append(made.case)
    files = {op: folder / op / BENCH for op in sorted(alike)}
    if not overwrite and (taken := [str(file) for file in files.values() if file.exists()]):
        raise InputError(f"{', '.join(taken)}: already there; choose another --output, or replace with --force")
    origin = ", ".join([path.name, *(f"{name}={size}" for name, size in model.sizes.items())])
    written = [_write(op, file, list(alike[op].values()), origin) for op, file in files.items()]
    return written, [LeftOut(op, count, reason) for (op, reason), count in missed.most_common()]


def _write(op: str, file: Path, groups: Sequence[Sequence[Case]], origin: str) -> Written:
    cases: list[Case] = []
    for case, *others in groups:
        source = f"{origin}: {len(others) + 1} node{'s' * bool(others)}"
        provenance = (case.provenance or Provenance()).model_copy(update={"source": source})
        cases.append(case.model_copy(update={"provenance": provenance}))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(case_file_text(op, cases), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}") from error
    notes = {case.provenance.notes for case in cases if case.provenance and case.provenance.notes}
    return Written(op, str(file), len(cases), sum(map(len, groups)), sorted(notes))
