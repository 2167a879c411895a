"""Cases for the operator in unruly/, each of which does one of its acts."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from farm.engine.preparing import prepare
from farm.model.job import Settings
from farm.model.request import Prepared, Request

KERNELS = Path(__file__).with_name("unruly")


class Script:
    """A case file of `label: act`, and what the workers noted while they ran it."""

    def __init__(self, folder: Path, acts: Mapping[str, str], size: int = 100) -> None:
        self.notes = folder / "notes"
        self.notes.mkdir(parents=True, exist_ok=True)
        tensor = {"dtype": "float32", "shape": [size]}
        cases = [
            {
                "name": label,
                "attrs": {"act": act, "notes": str(self.notes), "label": label},
                "inputs": {"x": tensor},
                "outputs": {"y": tensor},
            }
            for label, act in acts.items()
        ]
        self.path = folder / f"{next(iter(acts))}.json"
        self.path.write_text(json.dumps({"op": "Unruly", "cases": cases}))
        self.arguments = [str(self.path), "--kernels", str(KERNELS), "--budget", "0.01"]

    def prepared(self, adapters: Sequence[str] = (), timeout_s: float = 300) -> Prepared:
        settings = Settings(budget_s=0.01, timeout_s=timeout_s)
        return prepare(Request(paths=[self.path], kernels=KERNELS, adapters=list(adapters), settings=settings))

    def workers(self, label: str) -> list[int]:
        """The ids of the processes that began this case, in order."""
        note = self.notes / label
        return list(dict.fromkeys(map(int, note.read_text().split()))) if note.exists() else []

    def open_gate(self, label: str) -> None:
        (self.notes / f"{label}.open").touch()
