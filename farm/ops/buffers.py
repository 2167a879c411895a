"""The buffers that a plan's dispatches may name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from farm.model.spelling import suggestion
from farm.model.tensor import Tensor
from farm.ops.blame import Mistake
from farm.ops.program import Fixed, Step


@dataclass(frozen=True)
class Buffers:
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    # Stand-ins for the operator's tensors that the case leaves out, since a shader may declare them all the same.
    absent: Mapping[str, Tensor] = field(default_factory=dict)
    # A plan's own.
    working: Mapping[str, Tensor] = field(default_factory=dict)
    # The operator's own name for a tensor.
    rename: Callable[[str], str | None] = lambda _: None

    def find(self, name: str) -> tuple[str, Tensor]:
        """With its own name. Raises a Mistake that says what there is."""
        known = {**self.absent, **self.inputs, **self.outputs, **self.working}
        if (own := name if name in known else self.rename(str(name))) not in known:
            raise Mistake(f"there is no buffer {name!r} ({suggestion(str(name), known)})")
        assert own
        return own, known[own]

    def with_stand_ins(self, steps: list[Step]) -> tuple[list[Step], dict[str, Tensor]]:
        """An absent tensor reads as zeros. One that may be written becomes scratch, which is given with the steps."""
        written = {view.buffer for step in steps for view in step.views if view.writable} - self.working.keys()
        unread = self.absent.keys() - written - self.working.keys()
        changed = [
            replace(
                step,
                views=[view for view in step.views if view.buffer not in unread],
                fixed=[*step.fixed, *(Fixed(bytes(v.size), v.slot) for v in step.views if v.buffer in unread)],
            )
            for step in steps
        ]
        return changed, {name: tensor for name, tensor in self.absent.items() if name in written}
