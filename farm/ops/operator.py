"""An operator: its shapes, reference, tolerance, revealing inputs and variants."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from farm.model.adapter import Capabilities
from farm.model.tensor import Tensor
from farm.ops.plan import Plan, caller
from farm.ops.signature import Signature

Array = NDArray[Any]
Arrays = Mapping[str, Array]
Tunables = Mapping[str, Any]

# While an op.py is imported: the operators that it makes.
made: ContextVar[list["Operator"]] = ContextVar("made")


class Invalid(Exception):
    """The operator is not defined for this case. `field` is the case's field at fault, such as `attrs.axis`."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field = field
        self.cause = cause


@dataclass(frozen=True)
class Problem:
    """A case as an operator sees it. `problem["x"]` is an input's type and shape."""

    inputs: Mapping[str, Tensor]
    attrs: Mapping[str, Any]
    given_in: Mapping[str, str] = field(default_factory=dict)
    # Those that the case asks for, as it declares them.
    outputs: Mapping[str, Tensor] = field(default_factory=dict)
    # For each name that the operator ends with `*`: the case's tensors that it stands for, in order.
    variadic: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Tensor:
        return self.inputs[name]

    def __contains__(self, name: str) -> bool:
        """Whether the case has this input, or asks for this output."""
        return name in self.inputs or name in self.outputs

    def integers(self, attr: str) -> list[int] | None:
        """An attribute that holds whole numbers, or one of them. None if it was not given."""
        value = self.attrs[attr]
        if value is None:
            return None
        values = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(each, int) or (isinstance(each, float) and each.is_integer()) for each in values):
            raise Invalid(self.place(attr), f"must hold whole numbers, not {value!r}")
        return [int(each) for each in values]

    def integer(self, attr: str) -> int:
        values = self.integers(attr)
        if values is None or len(values) != 1:
            raise Invalid(self.place(attr), "is required" if values is None else f"must be one number, not {values}")
        return values[0]

    def flag(self, attr: str) -> bool:
        if (value := self.integer(attr)) not in (0, 1):
            raise Invalid(self.place(attr), f"must be 0 or 1, not {value}")
        return bool(value)

    def axes(self, attr: str, tensor: str) -> list[int] | None:
        """An attribute that lists distinct axes of an input, made non-negative. None if it was not given."""
        given, rank = self.integers(attr), len(self[tensor].shape)
        if given is None:
            return None
        for axis in given:
            if not -rank <= axis < rank:
                raise Invalid(self.place(attr), f"{tensor} has rank {rank}, so it has no axis {axis}")
        axes = [axis % rank for axis in given]
        if len(set(axes)) < len(axes):
            raise Invalid(self.place(attr), f"{given} names an axis twice")
        return axes

    def axis(self, attr: str, tensor: str) -> int:
        """An attribute that names one axis of an input, made non-negative."""
        self.integer(attr)
        return (self.axes(attr, tensor) or [])[0]

    def place(self, attr: str) -> str:
        """Where the case gives an attribute, for Invalid."""
        return f"{self.given_in.get(attr, 'attrs')}.{attr}"


@dataclass(frozen=True)
class Tolerance:
    """An element passes within `absolute + relative * |expected|`. NaN and infinities must match in kind."""

    relative: float = 0.0
    # An array gives each element its own bound.
    absolute: float | Array = 0.0


@dataclass(frozen=True)
class Probe:
    """Further inputs, chosen to expose a fault that random ones would hide. They are checked, never timed."""

    name: str
    inputs: Arrays
    # Replaces the operator's tolerance for these inputs.
    tolerance: "Tolerances" = None


# One for all outputs, or one for each by its name. None demands the same bits.
Tolerances = Tolerance | Mapping[str, Tolerance | None] | None
Shapes = Callable[[Problem], Mapping[str, Tensor]]
Reference = Callable[[Problem, Arrays], Arrays]
ToleranceRule = Callable[[Problem, Arrays], Tolerances]
Planter = Callable[[Problem, Arrays, np.random.Generator], None]
Prober = Callable[[Problem, Arrays, np.random.Generator], Iterable[Probe]]
Traffic = Callable[[Problem], tuple[int, int]]
Flops = Callable[[Problem], float]
Ranges = Callable[[Problem], Mapping[str, tuple[int, int]]]
Variant = Callable[[Problem, Capabilities, Tunables], Plan]
Peer = Callable[..., Any]
F = TypeVar("F", bound=Peer)


@dataclass
class Hooks:
    """What the decorators of an Operator collect."""

    shapes: Shapes | None = None
    reference: Reference | None = None
    tolerance: ToleranceRule | None = None
    plant: Planter | None = None
    probes: Prober | None = None
    ranges: Ranges | None = None
    traffic: Traffic | None = None
    flops: Flops | None = None
    variants: dict[str, Variant] = field(default_factory=dict)
    peers: dict[str, Peer] = field(default_factory=dict)


class Operator:
    """Made in an operator folder's op.py: once, as `op`, or for each operator of a family."""

    def __init__(
        self,
        name: str,
        *,
        inputs: Sequence[str],
        outputs: Sequence[str],
        attrs: Mapping[str, Any] | None = None,
        parameters: Sequence[str] = (),
        tunables: Mapping[str, Sequence[Any]] | None = None,
        packed: Sequence[str] = (),
    ) -> None:
        """
        `inputs` and `outputs` name the GPU tensors, in ONNX's order. A case may leave out one that ends with `?`.
        One that ends with `*` stands for all of a case's tensors that have no other place.
        `attrs` gives each attribute's default, or None where it has none.
        `parameters` names further, optional inputs whose values shape the plan. They arrive in `Problem.attrs`.
        `tunables` lists the values that `farm tune` tries; the first of each is the default.
        `packed` names the tensors whose 8-bit or 16-bit integers share each u32, instead of taking one each.
        """
        self.name = name
        self.attrs = dict(attrs or {})
        self.signature = Signature.of(name, inputs, outputs, parameters, self.attrs, packed)
        self.inputs, self.outputs = self.signature.inputs, self.signature.outputs
        self.parameters = self.signature.parameters
        # Set by `like`.
        self.borrowed = False
        self.tunables = {key: tuple(values) for key, values in (tunables or {}).items()}
        for key, values in self.tunables.items():
            if not values or not all(isinstance(value, int | float | str) for value in values):
                raise ValueError(f"tunable {key} needs a list of one or more numbers, booleans or strings")
        self.hooks = Hooks()
        made.get([]).append(self)

    @staticmethod
    def like(
        name: str, *, tunables: Mapping[str, Sequence[Any]] | None = None, packed: Sequence[str] = ()
    ) -> "Operator":
        """All of a built-in operator but its variants and their tunables, or else ONNX's operator of this name."""
        # Imported here, because it loads other operators.
        from farm.ops.borrowing import borrowed

        return borrowed(name, tunables or {}, packed, caller())

    def shapes(self, function: Shapes) -> Shapes:
        """Required: each output's type and shape. Raises Invalid for a case that the operator does not define."""
        self.hooks.shapes = function
        return function

    def reference(self, function: Reference) -> Reference:
        """Required: the expected outputs, from NumPy. They may be more precise than the output's type."""
        self.hooks.reference = function
        return function

    def variant(self, function: Variant) -> Variant:
        """At least one: a planner, named after its function. The first that supports a case runs it."""
        self.hooks.variants[function.__name__] = function
        return function

    def tolerance(self, function: ToleranceRule) -> ToleranceRule:
        """How far the outputs, or each by its name, may be from the reference. Without one they match bit for bit."""
        self.hooks.tolerance = function
        return function

    def plant(self, function: Planter) -> Planter:
        """Edit the timed inputs in place. Inputs whose values the case gives are read-only."""
        self.hooks.plant = function
        return function

    def probes(self, function: Prober) -> Prober:
        """Yield further inputs to check, given the timed ones."""
        self.hooks.probes = function
        return function

    def ranges(self, function: Ranges) -> Ranges:
        """The least and the greatest valid value of each integer input that cannot take all of its dtype's."""
        self.hooks.ranges = function
        return function

    def traffic(self, function: Traffic) -> Traffic:
        """The bytes that must be read and written, where that is less than every input and output."""
        self.hooks.traffic = function
        return function

    def flops(self, function: Flops) -> Flops:
        """The arithmetic that must be done, with a multiplication and an addition counted as one each."""
        self.hooks.flops = function
        return function

    def peer(self, library: str) -> Callable[[F], F]:
        """The same operator in `torch` or `cupy`, for `farm peers`.

        The function takes (library module, problem) and returns a function from the inputs to the output.
        """

        def register(function: F) -> F:
            self.hooks.peers[library] = function
            return function

        return register
