"""Puts a bundle's plan, shaders and tensors into one HTML file, with the scripts that run them."""

import base64
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from farm.measure.expectations import Check
from farm.measure.tensors import as_stored
from farm.model.result import Result
from farm.ops.operator import Array, Arrays
from farm.ops.program import Program

# A browser's strings have a greatest length.
_PIECE_BYTES = 12 << 20


def render_page(
    result: Result, program: Program, plan: Mapping[str, Any], checks: Sequence[tuple[Check, Arrays]]
) -> bytes:
    """`plan` is the content of plan.json. Each check comes with its bounds."""
    pieces: dict[str, int] = {}

    def packed(values: Array) -> list[int]:
        content = values.tobytes()
        texts = (base64.b64encode(content[at : at + _PIECE_BYTES]) for at in range(0, len(content), _PIECE_BYTES))
        return [pieces.setdefault(text.decode(), len(pieces)) for text in texts]

    def output(name: str, expected: Array, bounds: Array | None) -> dict[str, list[int]]:
        with np.errstate(all="ignore"):
            rounded = {"rounded": packed(as_stored(expected, program.outputs[name]))}
        if bounds is None:
            return rounded
        return {**rounded, "exact": packed(expected.astype(np.float64)), "bounds": packed(bounds.astype(np.float64))}

    embedded = {
        **plan,
        "buffers": {name: _in_words(spec) for name, spec in plan["buffers"].items()},
        "steps": [{**each, "code": step.wgsl} for each, step in zip(plan["steps"], program.steps, strict=True)],
        "checks": [
            {
                "name": check.name,
                "inputs": {name: packed(as_stored(check.inputs[name], t)) for name, t in program.inputs.items()},
                "outputs": {name: output(name, values, bounds.get(name)) for name, values in check.expected.items()},
            }
            for check, bounds in checks
        ],
    }
    own = files("farm.reports.replay")
    # A page that is opened from disk can import nothing, so the two modules become one.
    replay = re.sub(r"(?m)^import .*", "", own.joinpath("replay.js").read_text(encoding="utf-8"))
    device = files("farm.runtimes.web").joinpath("js/device.js").read_text(encoding="utf-8")
    page: jinja2.Template = jinja2.Template(own.joinpath("page.html").read_text(encoding="utf-8"), autoescape=True)
    return page.render(result=result, plan=embedded, pieces=pieces, script=device + replay).encode()


def _in_words(spec: dict[str, Any]) -> dict[str, Any]:
    """JavaScript's numbers do not hold an int64."""
    return spec | {"stored": "uint32", "shape": [*spec["shape"], 2]} if spec["stored"] == "int64" else spec
