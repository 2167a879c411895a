"""What --op, --case and --adapter select among stored results."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from farm.model.adapter import Adapter
from farm.model.errors import InputError
from farm.model.result import Result
from farm.runs.assignment import matches


@dataclass(frozen=True)
class Selection:
    """An empty field selects everything."""

    ops: Sequence[str] = ()
    cases: Sequence[str] = ()
    adapters: Sequence[str] = ()

    def wants(self, adapter: Adapter, op: str, case: str) -> bool:
        return (
            (not self.ops or any(op.lower() == name.lower().removeprefix("ai.onnx.") for name in self.ops))
            and (not self.cases or any(case == glob or fnmatchcase(case, glob) for glob in self.cases))
            and (not self.adapters or any(matches(adapter, selector) for selector in self.adapters))
        )

    def wants_result(self, result: Result) -> bool:
        return self.wants(result.adapter, result.op, result.case)

    def among(self, results: Sequence[Result], where: str) -> list[Result]:
        if chosen := list(filter(self.wants_result, results)):
            return chosen
        raise self.nothing_found(where)

    def nothing_found(self, where: str) -> InputError:
        given = {"--op": self.ops, "--case": self.cases, "--adapter": self.adapters}
        options = " ".join(f"{option} {value!r}" for option, values in given.items() for value in values)
        return InputError(f"there is no stored result in {where}{f' for {options}' if options else ''}")
