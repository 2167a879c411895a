"""The numbers behind seat.wgsl and mailbox.wgsl."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from farm import ops

from .._lib.builtin.tensors import Access, run

# Polls before a thread gives up on another workgroup and works the value out itself.
_PATIENCE = 512


@dataclass(frozen=True)
class Seating:
    lines: int
    columns: bool
    # Whether a vector is one load.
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

    def mailbox(self, senders: int) -> dict[str, ops.Tensor]:
        teams = self.groups_per_part * self.threads // self.team
        return {"mailbox": ops.Tensor("uint32", (senders, 8 if self.columns else 2, teams))}

    def run(
        self,
        shader: str,
        gpu: ops.Capabilities,
        tensors: Mapping[str, Access],
        *,
        shuffles: bool = True,
        patience: int | None = None,
        **constants: Any,
    ) -> ops.Dispatch:
        """`patience` is for a shader that includes mailbox.wgsl."""
        regular = self.threads.bit_count() == self.stride.bit_count() == 1
        return run(
            shader,
            gpu,
            tensors,
            groups=self.groups_per_part * self.parts,
            threads=self.threads,
            others=[] if patience is None else [ops.write("mailbox", "atomic<u32>")],
            shuffles=shuffles and gpu.subgroups and regular and self.team > 1,
            PATIENCE=patience,
            LINES=self.lines,
            COLUMNS=self.columns,
            ALIGNED=self.aligned,
            TEAM=self.team,
            TEAM_STRIDE=self.stride,
            BUNDLE_LINES=self.bundle_lines,
            PARTS=self.parts,
            **constants,
        )


def patience_on(gpu: ops.Capabilities, tunables: ops.Tunables) -> int:
    """Setting the tunable PATIENCE to 0 forces the fallback."""
    ops.require(not gpu.software, "a software adapter runs too few workgroups at once for them to exchange values")
    return int(tunables.get("PATIENCE", _PATIENCE))
