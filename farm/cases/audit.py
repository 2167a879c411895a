"""What `farm cases check` finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from farm.cases.flaws import Flaw, raise_errors, warning_lines
from farm.cases.gathering import read_case_files
from farm.model.errors import InputError
from farm.ops.folders import find_sources


class SoundFile(NamedTuple):
    path: str
    op: str
    cases: int


@dataclass(frozen=True)
class Audit:
    files: list[SoundFile]
    flaws: list[Flaw]

    def describe(self) -> dict[str, Any]:
        def listed(warning: bool) -> list[dict[str, Any]]:
            chosen = (each for each in self.flaws if each.warning == warning)
            return [{"file": f.file, "case": f.case, "field": f.field or None, "cause": f.cause} for f in chosen]

        return {"files": [file._asdict() for file in self.files], "errors": listed(False), "warnings": listed(True)}

    def conclude(self, *, strict: bool) -> list[str]:
        """The warnings, or an InputError if there is anything worse. When `strict`, a warning is worse."""
        raise_errors(self.flaws)
        warnings = warning_lines(self.flaws)
        if strict and warnings:
            raise InputError("\n  ".join(["--strict allows no warnings:", *warnings]))
        return warnings


def audit_files(paths: Sequence[Path], ops: Sequence[str], kernels: Path | None) -> Audit:
    read_files, flaws, _ = read_case_files(find_sources(kernels), paths, ops=ops, kernels=[kernels] if kernels else [])
    if not read_files and not flaws:
        raise InputError(f"there is no case file for {', '.join(ops)}")
    if kernels and not paths:
        # It is the user's folder that is being checked, and --strict must be able to pass.
        flaws = [flaw for flaw in flaws if not flaw.is_inherited]
    faulty = {flaw.file for flaw in flaws if not flaw.warning}
    sound = [each for each in read_files if str(each.path) not in faulty]
    return Audit([SoundFile(str(each.path), each.op, len(each.cases)) for each in sound if each.op], flaws)
