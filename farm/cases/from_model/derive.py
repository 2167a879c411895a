"""A model's nodes, merged into case files, and a list of those left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import onnx

from farm.cases.from_model.dimensions import fix_dimensions
from farm.cases.from_model.graph import Graph, load_model, nested_nodes
from farm.cases.from_model.nodes import NotCovered, node_case
from farm.cases.locations import BENCH
from farm.cases.naming import find_operator
from farm.cases.writer import case_file_text
from farm.model.case import Case, Provenance
from farm.model.errors import InputError
from farm.ops.folders import find_sources
from farm.ops.source import Source

NO_OPERATOR = "no such operator"


class Written(NamedTuple):
    op: str
    path: str
    cases: int
    nodes: int
    notes: list[str]


class Uncovered(NamedTuple):
    op: str
    nodes: int
    reason: str


def derive_cases(
    path: Path, dimensions: Sequence[str], kernels: Path | None, folder: Path, *, overwrite: bool = False
) -> tuple[list[Written], list[Uncovered]]:
    """Writes `folder/<Op>/bench.json` for each known operator in the model."""
    sources, model = find_sources(kernels), load_model(path)
    try:
        sizes = fix_dimensions(model.graph, dimensions)
        alike, missed = _sort_nodes(model, sources)
    except (TypeError, ValueError, KeyError) as error:
        # Protobuf accepts names that are not text, and types that ONNX does not have.
        raise InputError(f"{path}: is a damaged ONNX model: {error}") from error
    files = {op: folder / op / BENCH for op in sorted(alike)}
    if not overwrite and (taken := [str(file) for file in files.values() if file.exists()]):
        raise InputError(f"{', '.join(taken)}: already there; choose another --output, or replace with --force")
    origin = ", ".join([path.name, *(f"{name}={size}" for name, size in sizes.items())])
    written = [_write(op, file, list(alike[op].values()), origin) for op, file in files.items()]
    return written, [Uncovered(op, count, reason) for (op, reason), count in missed.most_common()]


def _sort_nodes(
    model: onnx.ModelProto, sources: Mapping[str, Source]
) -> tuple[dict[str, dict[bytes, list[Case]]], Counter[tuple[str, str]]]:
    """Each operator's cases, grouped by content; and how many nodes of each kind are left out, by reason."""
    graph = Graph(model)
    alike: dict[str, dict[bytes, list[Case]]] = {}
    missed: Counter[tuple[str, str]] = Counter()
    for node in model.graph.node:
        missed.update((str(inner.op_type), "it is inside a branch or a loop") for inner in nested_nodes(node))
        kind = f"{node.domain}.{node.op_type}".removeprefix(".").removeprefix("ai.onnx.")
        try:
            if (op := find_operator(kind, sources)) is None:
                raise NotCovered(NO_OPERATOR)
            case = node_case(graph, node, sources[op])
            alike.setdefault(op, {}).setdefault(case.to_blob(), []).append(case)
        except NotCovered as reason:
            missed[kind, str(reason)] += 1
    return alike, missed


def _write(op: str, file: Path, groups: Sequence[Sequence[Case]], origin: str) -> Written:
    cases: list[Case] = []
    uses: Counter[str] = Counter()
    for group in groups:
        case = group[0]
        uses[case.name] += 1
        name = case.name if uses[case.name] == 1 else f"{case.name}_{uses[case.name]}"
        source = f"{origin}: {len(group)} node{'s' * (len(group) > 1)}"
        provenance = (case.provenance or Provenance()).model_copy(update={"source": source})
        cases.append(case.model_copy(update={"name": name, "provenance": provenance}))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(case_file_text(op, cases), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}") from error
    notes = {case.provenance.notes for case in cases if case.provenance and case.provenance.notes}
    return Written(op, str(file), len(cases), sum(map(len, groups)), sorted(notes))
