"""Writes a job's tensors to a file, for --save-tensors."""

import re
import zipfile
from pathlib import Path

import numpy as np

from farm.measure.tensors import tensor_values
from farm.model.base import content_hash
from farm.model.case import Case
from farm.model.errors import FarmError
from farm.model.result import Result
from farm.ops.operator import Arrays


def save_tensors(folder: Path, result: Result, case: Case, tensors: Arrays) -> None:
    """One .npz for each case, configuration and adapter, in the case's own names and dtypes."""
    parameters = {name: tensor_values(spec, name) for name, spec in case.inputs.items() if name not in tensors}
    identity = f"{result.case} {result.adapter.id} {result.variant} {result.tunables} {result.side}"
    path = folder / _file_name(result.op) / f"{_file_name(result.case)}.{content_hash(identity.encode())[:8]}.npz"
    declared = {name: spec.dtype for name, spec in (case.inputs | case.outputs).items()}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # np.savez takes names as keywords, and would trip over a tensor called `file`.
        with zipfile.ZipFile(path, "w") as archive:
            for name, values in {**parameters, **tensors}.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, values.astype(declared.get(name, values.dtype), copy=False))
    except OSError as error:
        raise FarmError(f"cannot save tensors to {path}: {error.strerror}") from error


def _file_name(text: str) -> str:
    return re.sub(r"^\.|[^\w.=+-]", "_", text).encode()[:200].decode(errors="ignore")
