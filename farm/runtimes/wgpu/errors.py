"""Turns wgpu's errors into the farm's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import wgpu

from farm.model.errors import FarmError
from farm.ops.blame import KernelError
from farm.ops.program import Step
from farm.runtimes.runtime import DeviceLost


@contextmanager
def explained_errors() -> Iterator[None]:
    try:
        yield
    except wgpu.GPUError as error:
        message = " ".join(str(error).split())
        raise (DeviceLost if _is_loss(error) else FarmError)(f"wgpu: {message}") from error


@contextmanager
def compiling(step: Step) -> Iterator[None]:
    """Raises KernelError at the author's own line."""
    try:
        yield
    except wgpu.GPUValidationError as error:
        if _is_loss(error):
            raise
        raise KernelError(_located(str(error), step)) from error


def _is_loss(error: Exception) -> bool:
    return bool(re.search(r"device (is|was) lost", str(error), re.IGNORECASE))


def _located(message: str, step: Step) -> str:
    # The compiler quotes each line at fault as `12 │ text`, and carets under the part that it means.
    quoted = re.findall(r"^\s*(\d+) │(.*)\n\s*│[ │]*\^", message, re.MULTILINE)
    quoted = quoted or re.findall(r"^\s*(\d+) │(.*)", message, re.MULTILINE)
    cause = re.search(r"error: *(\S.*)", message)
    notes = re.findall(r"^\s*= (?:note: )?(.*)", message, re.MULTILINE)
    explanation = "; ".join([*([cause[1]] if cause else []), *notes]) or " ".join(message.split())
    return step.located(int(quoted[-1][0]) if quoted else None, explanation)
