"""The shaders that a job would run, without running them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from farm.cases.numbers import conform_space
from farm.cases.tunables import check_tunables
from farm.model.adapter import Adapter, Offer
from farm.model.case import Case
from farm.model.errors import FarmError, InputError
from farm.model.request import Prepared
from farm.ops.loader import load_operator
from farm.ops.lowering import build_program, with_defaults
from farm.ops.operator import Invalid, Operator
from farm.ops.plan import Unsupported
from farm.ops.problem import pose
from farm.ops.program import Program
from farm.ops.source import Source


class Rendering(NamedTuple):
    op: str
    case: str
    adapter: Adapter
    tunables: dict[str, Any]
    program: Program

    def describe(self) -> dict[str, Any]:
        identity = {"op": self.op, "case": self.case, "variant": self.program.variant, "tunables": self.tunables}
        return {**identity, "adapter": self.adapter.model_dump(mode="json"), **self.program.describe()}

    def lines(self) -> Iterator[str]:
        """Each step's WGSL, with the plan in comments."""
        program = self.program
        yield f"// {self.op} {json.dumps(self.case)}, variant {program.variant}, tunables {json.dumps(self.tunables)}"
        yield f"// on {self.adapter.id}"
        roles = {"input": program.inputs, "output": program.outputs, "scratch": program.scratch, "state": program.state}
        for role, tensors in roles.items():
            yield from (f"// {role} {name}: {each.dtype} {list(each.shape)}" for name, each in tensors.items())
        for number, step in enumerate(program.steps, 1):
            grid = " x ".join(map(str, step.grid))
            yield f"\n// ---- step {number} of {len(program.steps)}: {step.shader}, {grid} workgroups"
            yield step.wgsl.rstrip()


def render_first_job(prepared: Prepared, offer: Offer, variant: str | None, settings: Sequence[str]) -> Rendering:
    """Each setting is a tunable's NAME=VALUE."""
    job = prepared.submission.jobs[0]
    [candidate] = job.candidates
    source = Source.from_blob(prepared.blobs[candidate.source_hash], candidate.folder)
    operator = load_operator(source)
    tunables = with_defaults(operator, candidate.tunables | dict(_tunable(operator, setting) for setting in settings))
    problem = pose(operator, Case.model_validate_json(prepared.blobs[job.case_hash]))
    try:
        program = build_program(source, problem, offer.capabilities, tunables, variant)
    except Unsupported as reason:
        raise FarmError(f"{job.op} {job.case} cannot run on {offer.adapter.id}: {reason}") from reason
    except Invalid as invalid:
        raise InputError(f"{job.op} {job.case}: {invalid}") from invalid
    return Rendering(job.op, job.case, offer.adapter, tunables, program)


def _tunable(operator: Operator, setting: str) -> tuple[str, Any]:
    name, _, text = setting.partition("=")
    try:
        value = json.loads(text)
    except ValueError:
        value = text
    space = conform_space(operator, {name: [value]})
    for flaw in check_tunables(operator, space, "tunables"):
        raise InputError(f"--tunable {setting}: {flaw.cause}")
    return name, space[name][0]
