"""The buffer behind mailbox.wgsl."""

from farm import ops

# Polls before a thread gives up on another workgroup and works the value out itself.
_PATIENCE = 512
# llvmpipe silently ends a thread's loops after 65,535 turns.
MAX_FALLBACK_TURNS = 50_000


def patience_on(gpu: ops.Capabilities, tunables: ops.Tunables) -> int:
    """Setting the tunable PATIENCE to 0 forces the fallback."""
    ops.require(not gpu.software, "a software adapter runs too few workgroups at once for them to exchange values")
    return int(tunables.get("PATIENCE", _PATIENCE))


def mailbox(senders: int, values: int) -> dict[str, ops.Tensor]:
    return {"mailbox": ops.Tensor("uint32", (senders, 2, values))}


def mailbox_binding() -> ops.Binding:
    return ops.write("mailbox", "atomic<u32>")
