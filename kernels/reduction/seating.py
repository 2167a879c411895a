"""The numbers behind seat.wgsl."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from farm import ops

from .._lib.builtin.mailbox import Mailbox
from .._lib.builtin.tensors import Access, dispatch


@dataclass(frozen=True)
class Seating:
    lines: int
    columns: bool
    # Whether a vector's lanes are neighbours: elements of one line, or lines.
    aligned: bool
    threads: int
    team: int
    # Teams side by side, and the lines that they take between them.
    stride: int
    bundle_lines: int
    parts: int

    @property
    def groups_per_part(self) -> int:
        return ops.ceil_div(self.lines, self.bundle_lines * (self.threads // (self.team * self.stride)))

    def mailbox(self, senders: int, patience: int) -> Mailbox:
        """With a box for each team."""
        lanes = min(4, self.bundle_lines) if self.columns else 1
        return Mailbox(senders, self.groups_per_part * self.threads // self.team, lanes, patience, self.stride)

    def dispatch(
        self,
        shader: str,
        gpu: ops.Capabilities,
        tensors: Mapping[str, Access],
        *,
        shuffles: bool = True,
        **constants: Any,
    ) -> ops.Dispatch:
        regular = self.threads.bit_count() == self.stride.bit_count() == 1
        return dispatch(
            shader,
            gpu,
            tensors,
            groups=self.groups_per_part * self.parts,
            threads=self.threads,
            shuffles=shuffles and gpu.subgroups and regular and self.team > 1,
            LINES=self.lines,
            COLUMNS=self.columns,
            ALIGNED=self.aligned,
            TEAM=self.team,
            TEAM_STRIDE=self.stride,
            BUNDLE_LINES=self.bundle_lines,
            PARTS=self.parts,
            **constants,
        )
