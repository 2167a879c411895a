"""The buffer behind mailbox.wgsl."""

from typing import Any, NamedTuple

from farm import ops

# Polls before a thread gives up on another workgroup and works the value out itself.
_PATIENCE = 512
# In words. A letter that shares its line of the cache with others is slow to poll while they are being posted.
_APART = 16


class Mailbox(NamedTuple):
    """Each sender has `boxes` boxes, for a letter of `lanes` words each."""

    senders: int
    boxes: int
    lanes: int
    patience: int
    # The boxes that neighbouring threads poll. It divides `boxes`.
    abreast: int = 1

    @property
    def pitch(self) -> int:
        return ops.ceil_div((self.lanes + 1) * self.abreast, _APART) * _APART

    @property
    def state(self) -> dict[str, ops.Tensor]:
        return {"mailbox": ops.Tensor("uint32", (self.boxes // self.abreast, self.senders, self.pitch))}

    @property
    def options(self) -> dict[str, Any]:
        """For `dispatch`."""
        return {
            "others": [ops.write("mailbox", "atomic<u32>")],
            "PITCH": self.pitch,
            "SENDERS": self.senders,
            "BOXES": self.boxes,
            "BOXES_ABREAST": self.abreast,
            "LETTER_LANES": self.lanes,
            "PATIENCE": self.patience,
        }


def patience_on(gpu: ops.Capabilities, tunables: ops.Tunables) -> int:
    """Setting the tunable PATIENCE to 0 forces the fallback."""
    ops.require(not gpu.software, "a software adapter runs too few workgroups at once for them to exchange values")
    return int(tunables.get("PATIENCE", _PATIENCE))
