"""Runs a loaded program against a case's checks."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from farm.measure.checks import WHILE_TIMED, CaseChecks
from farm.measure.expectations import LOW_POISON, NAN_POISON, Check, bits, coordinates, first_difference, holds_poison
from farm.measure.held_checks import HeldChecks
from farm.measure.sentry import Sighting
from farm.measure.tensors import as_stored
from farm.model.errors import FarmError
from farm.model.result import Mismatch
from farm.model.tensor import Tensor
from farm.ops.operator import Array, Arrays
from farm.ops.plan import ceil_div
from farm.ops.program import GUARD
from farm.runtimes.loaded import Loaded, fill_between_guards


class Wrong(Exception):
    """The kernel's output is wrong. The message is the result's reason."""

    def __init__(self, mismatch: Mismatch, what: str, advice: str = "") -> None:
        super().__init__(f"{what} ({mismatch.check})" + (f"; {advice}" if advice else ""))
        self.mismatch = mismatch


class Verifier:
    """Its methods raise Wrong."""

    def __init__(self, loaded: Loaded, checks: CaseChecks | HeldChecks, launch: Callable[[Loaded], None]) -> None:
        self._launch_once = launch
        self._loaded = loaded
        self._checks = checks
        self._poison = NAN_POISON
        # The outputs of the latest check, with their guards.
        self._raw: dict[str, Array] = {}
        # The inputs and outputs of the latest check, as the GPU had them.
        self.tensors: Arrays = {}

    @property
    def timed(self) -> Check:
        return self._checks.timed

    def before_timing(self) -> None:
        """Every check, on poisoned memory. The timed inputs come last and stay loaded."""
        loaded = self._loaded
        self._fill(loaded.program.state, NAN_POISON)
        loaded.device.submit([fill_between_guards(loaded.compute_pass, name, 0) for name in loaded.program.state])
        for number, check in enumerate(self._checks.probes):
            self._run(check, (LOW_POISON, NAN_POISON)[number % 2])
        self._run(self.timed, NAN_POISON)

    def after_timing(self, sightings: Sequence[Sighting]) -> None:
        """Judge what the timed launches did, and then catch state that survives a launch."""
        label = f"{self.timed.name}, {WHILE_TIMED}"
        for output, index, value in sightings:
            # The launch's output is gone, so its wrong word is set into one that was right.
            self._raw[output] = self._raw[output].copy()
            self._raw[output].view(np.uint32)[index] = value
            self._judge(self.timed, label)
        if sightings:
            raise FarmError(f"the device's own check of {sightings[0].output} failed where the host's does not")
        self._check_work_buffers(label, NAN_POISON)
        # Scratch now holds what a launch left there, which is garbage of another kind than poison.
        self._fill(self._loaded.program.outputs, LOW_POISON)
        self._launch(self.timed, f"{self.timed.name}, launched again", NAN_POISON)
        # What the timed launches left in the state buffers would pass for the timed inputs, but not for others.
        if self._loaded.program.state:
            timed_tensors = self.tensors
            self._run(self._checks.changed, NAN_POISON)
            self.tensors = timed_tensors

    def _run(self, check: Check, poison: int) -> None:
        program = self._loaded.program
        self._loaded.upload({name: as_stored(check.inputs[name], t) for name, t in program.inputs.items()}, poison)
        self._fill([*program.outputs, *program.scratch], poison)
        self._launch(check, check.name, poison)

    def _fill(self, names: Iterable[str], poison: int) -> None:
        self._poison = poison
        for name in names:
            self._loaded.fill(name, poison)

    def _launch(self, check: Check, label: str, scratch_poison: int) -> None:
        self._launch_once(self._loaded)
        self._raw = {name: self._loaded.read(name) for name in self._loaded.program.outputs}
        self._check_inputs(check, label)
        self._judge(check, label)
        self._check_work_buffers(label, scratch_poison)

    def _check_inputs(self, check: Check, label: str) -> None:
        """A kernel that changed one would be timed on other values than were checked, or on its own answer."""
        for name in sorted(self._loaded.program.exposed_inputs):
            tensor = self._loaded.program.inputs[name]
            given = as_stored(check.inputs[name], tensor)
            found = _between_guards(self._loaded.read(name), tensor)
            if (index := first_difference(found, given, None, None)) is not None:
                at = coordinates(index, tensor.shape)
                was, now = str(given.flat[index]), str(found.flat[index])
                mismatch = Mismatch(check=label, tensor=name, index=at, expected=was, actual=now)
                raise Wrong(mismatch, f"the input {name}{at} was changed from {was} to {now}")

    def _judge(self, check: Check, label: str) -> None:
        raw = self._raw
        outputs = {name: _between_guards(raw[name], tensor) for name, tensor in self._loaded.program.outputs.items()}
        self.tensors = {**check.inputs, **outputs}
        for name, actual in outputs.items():
            self._compare(name, actual, check, label)
            _check_guards(name, raw[name], actual.nbytes, self._poison, label)

    def _check_work_buffers(self, label: str, scratch_poison: int) -> None:
        program = self._loaded.program
        for tensors, poison in ((program.scratch, scratch_poison), (program.state, NAN_POISON)):
            for name, tensor in tensors.items():
                _check_guards(name, self._loaded.read(name), tensor.nbytes, poison, label)

    def _compare(self, name: str, actual: Array, check: Check, label: str) -> None:
        if name in check.passed and np.array_equal(bits(actual), bits(check.passed[name])):
            return
        index = first_difference(actual, check.expected[name], check.tolerances[name], self._poison)
        if index is None:
            if check.tolerances[name]:
                check.passed[name] = actual
            return
        at = coordinates(index, actual.shape)
        expected, found = check.expected[name].flat[index], actual.flat[index]
        untouched = holds_poison(actual.reshape(-1)[index], self._poison)
        shown = str(int(expected) if expected.dtype == np.bool_ else expected)
        mismatch = Mismatch(check=label, tensor=name, index=at, expected=shown, actual=str(found))
        note = ", the poison value: never written, or copied from memory that was not" if untouched else ""
        raise Wrong(mismatch, f"{name}{at}: expected {shown}, got {found}{note}", check.advice)


def _between_guards(raw: Array, tensor: Tensor) -> Array:
    return raw[GUARD : GUARD + tensor.nbytes].view(tensor.stored).reshape(tensor.shape)


def _check_guards(name: str, raw: Array, nbytes: int, poison: int, label: str) -> None:
    words = raw.view(np.uint32)
    front = GUARD // 4
    # Narrow elements may share their last word with padding, which a kernel may write.
    for start, stop in ((0, front), (front + ceil_div(nbytes, 4), words.size)):
        if (spoilt := np.flatnonzero(words[start:stop] != poison)).size:
            word = start + int(spoilt[0])
            expected, actual = f"{poison:#010x}", f"{int(words[word]):#010x}"
            mismatch = Mismatch(check=label, tensor=name, index=[word - front], expected=expected, actual=actual)
            where = "past the end" if start else "before the start"
            raise Wrong(
                mismatch, f"{name} was written {where}, at word {word - front}: expected {expected}, got {actual}"
            )
