"""The same operators at one commit after another, each read and imported once."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from farm.engine.revisions import Revision, copy_of
from farm.model.errors import InputError
from farm.ops.folders import find_sources
from farm.ops.source import Source
from farm.workers.child import Child
from farm.workers.isolation import isolated

# An operator's source, or why it does not load.
SourceOrReason = Source | str


class CommitSources:
    def __init__(self, kernels: Revision, ops: Sequence[str], timeout_s: float, child: Child) -> None:
        """Only the repository and the folder of `kernels` matter."""
        self._kernels = kernels
        self._ops = ops
        self._timeout_s = timeout_s
        self._child = child
        self._by_commit: dict[str, Mapping[str, SourceOrReason]] = {}

    def find(self, commit: str, op: str) -> SourceOrReason:
        if commit not in self._by_commit:
            self._by_commit[commit] = self._load(self._kernels.at(commit))
        return self._by_commit[commit][op]

    def loaded(self, commit: str, op: str) -> Source:
        """For an operator that is known to load there."""
        source = self.find(commit, op)
        assert isinstance(source, Source)
        return source

    def _load(self, revision: Revision) -> Mapping[str, SourceOrReason]:
        try:
            with copy_of(revision) as copy:
                found = isolated(
                    _import, copy.folder, self._ops, timeout_s=self._timeout_s, child=self._child, reword=copy.reword
                )
        except InputError as error:
            return dict.fromkeys(self._ops, str(error))

        def reworded(each: SourceOrReason) -> SourceOrReason:
            if isinstance(each, str):
                return copy.reword(each)
            return Source.from_blob(each.blob, each.folder and copy.reword(each.folder))

        return {op: reworded(each) for op, each in found.items()}


def _import(folder: Path, ops: Sequence[str]) -> dict[str, SourceOrReason]:
    from farm.ops.loader import load_operator

    sources = find_sources(folder)
    found: dict[str, SourceOrReason] = {op: sources.get(op, f"{folder}: has no operator {op}") for op in ops}
    for op in sources.keys() & set(ops):
        try:
            load_operator(sources[op])
        except InputError as error:
            found[op] = str(error)
    return found
