"""The buffer behind mailbox.wgsl."""

from typing import Any, NamedTuple

from farm import ops

# Polls before a thread gives up on another workgroup and works the value out itself.
_PATIENCE = 512


class Mailbox(NamedTuple):
    """Each sender has `boxes` boxes, for a letter of `lanes` words each."""

    senders: int
    boxes: int
    lanes: int
    patience: int

    @property
    def state(self) -> dict[str, ops.Tensor]:
        return {"mailbox": ops.Tensor("uint32", (self.senders, 2 * self.lanes, self.boxes))}

    @property
    def options(self) -> dict[str, Any]:
        """For `run`."""
        others = [ops.write("mailbox", "atomic<u32>")]
        return {"others": others, "BOXES": self.boxes, "LETTER_LANES": self.lanes, "PATIENCE": self.patience}


def patience_on(gpu: ops.Capabilities, tunables: ops.Tunables) -> int:
    """Setting the tunable PATIENCE to 0 forces the fallback."""
    ops.require(not gpu.software, "a software adapter runs too few workgroups at once for them to exchange values")
    return int(tunables.get("PATIENCE", _PATIENCE))
