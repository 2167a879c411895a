"""Runs a loaded program against a case's checks."""

from collections.abc import Iterable

import numpy as np

from farm.bench.checks import CaseChecks, Check
from farm.bench.comparison import bits, first_difference
from farm.bench.inputs import as_stored
from farm.gpu.loaded import Loaded
from farm.model.result import Mismatch
from farm.ops.operator import Array, Arrays
from farm.ops.program import GUARD

# Each reads the same as float32 or as two float16s: NaN, which spoils a sum, and a huge
# negative number, which spoils a minimum that passes over NaN.
NAN_POISON = 0x7FDB7FDB
LOW_POISON = 0xFB5AFB5A


class Wrong(Exception):
    """The kernel's output is wrong. The message is the result's reason."""

    def __init__(self, mismatch: Mismatch, what: str) -> None:
        super().__init__(f"{what} ({mismatch.check})")
        self.mismatch = mismatch


class Verifier:
    """Its methods raise Wrong."""

    def __init__(self, loaded: Loaded, checks: CaseChecks) -> None:
        self._loaded = loaded
        self._checks = checks
        self._poison = NAN_POISON
        # The inputs and outputs of the latest check, as the GPU had them.
        self.tensors: Arrays = {}

    def before_timing(self) -> None:
        """Every check, on poisoned memory. The timed inputs come last and stay loaded."""
        for number, check in enumerate(self._checks.probes):
            self._run(check, (LOW_POISON, NAN_POISON)[number % 2])
        self._run(self._checks.timed, NAN_POISON)

    def after_timing(self) -> None:
        """Catch state that survives a launch: first in what the timed launches left, then in one more."""
        timed = self._checks.timed
        self._judge(timed, f"{timed.name}, after timing")
        # A kernel that stops working after its first launch leaves the right answer behind.
        self._fill(self._loaded.program.outputs, LOW_POISON)
        self._loaded.launch()
        self._judge(timed, f"{timed.name}, launched again")
        # What the timed launches left in the state buffers would pass for the timed inputs, but not for others.
        if self._loaded.program.state:
            timed_tensors = self.tensors
            self._run(self._checks.changed, NAN_POISON)
            self.tensors = timed_tensors

    def _run(self, check: Check, poison: int) -> None:
        program = self._loaded.program
        self._loaded.upload({name: as_stored(values) for name, values in check.inputs.items()}, poison)
        self._fill([*program.outputs, *program.scratch], poison)
        self._loaded.launch()
        self._judge(check, check.name)
        for name in program.scratch:
            self._check_guards(name, self._loaded.read(name), program.scratch[name].nbytes, check.name)

    def _fill(self, names: Iterable[str], poison: int) -> None:
        self._poison = poison
        for name in names:
            self._loaded.fill(name, poison)

    def _judge(self, check: Check, label: str) -> None:
        tensors = self._loaded.program.outputs
        raw = {name: self._loaded.read(name) for name in tensors}
        outputs = {
            name: raw[name][GUARD : GUARD + t.nbytes].view("uint32" if t.dtype == "bool" else t.dtype).reshape(t.shape)
            for name, t in tensors.items()
        }
        self.tensors = {**check.inputs, **outputs}
        for name, actual in outputs.items():
            self._compare(name, actual, check, label)
            self._check_guards(name, raw[name], actual.nbytes, label)

    def _compare(self, name: str, actual: Array, check: Check, label: str) -> None:
        if name in check.passed and np.array_equal(bits(actual), bits(check.passed[name])):
            return
        index = first_difference(actual, check.expected[name], check.tolerance, self._poison)
        if index is None:
            if check.tolerance:
                check.passed[name] = actual
            return
        place = [int(axis) for axis in np.unravel_index(index, actual.shape)]
        expected, found = check.expected[name].flat[index], actual.flat[index]
        untouched = int(bits(actual).flat[index]) == self._poison % (1 << 8 * actual.itemsize)
        shown = str(int(expected) if expected.dtype == np.bool_ else expected)
        mismatch = Mismatch(check=label, tensor=name, index=place, expected=shown, actual=str(found))
        note = ", the poison value: never written, or copied from memory that was not" if untouched else ""
        raise Wrong(mismatch, f"{name}{place}: expected {shown}, got {found}{note}")

    def _check_guards(self, name: str, raw: Array, nbytes: int, label: str) -> None:
        words = raw.view(np.uint32)
        front = GUARD // 4
        # An odd count of float16 shares its last word with padding, which a kernel may write.
        for start, stop in ((0, front), (front + -(-nbytes // 4), words.size)):
            for offset in np.flatnonzero(words[start:stop] != self._poison)[:1]:
                word = start + int(offset)
                mismatch = Mismatch(
                    check=label,
                    tensor=name,
                    index=[word - front],
                    expected=f"{self._poison:#010x}",
                    actual=f"{int(words[word]):#010x}",
                )
                where = "past the end" if start else "before the start"
                found = f"word {word - front}: expected {mismatch.expected}, got {mismatch.actual}"
                raise Wrong(mismatch, f"{name} was written {where}, at {found}")
