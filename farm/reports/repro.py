"""One result as a bundle for a driver bug report, which runs without the farm."""

import io
import json
import re
import zipfile
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from farm.measure.checks import WHILE_TIMED, CaseChecks
from farm.measure.expectations import Check
from farm.measure.held_checks import OF_A, HeldChecks
from farm.measure.tensors import as_stored
from farm.model.adapter import Capabilities
from farm.model.case import Case
from farm.model.errors import InputError
from farm.model.result import FAILED, Result, precedence
from farm.ops.directives import for_wgpu
from farm.ops.lowering import build_program
from farm.ops.operator import Arrays, Invalid
from farm.ops.plan import Unsupported
from farm.ops.program import GUARD, Program
from farm.ops.source import Source
from farm.reports.output_file import write_whole
from farm.reports.replay.page import render_page
from farm.verdicts.differences import configuration
from farm.verdicts.pairing import by_case

_LISTED = 10
_MANY_LAUNCHES = 200
_README = """\
# {result.op} {result.case}: {result.status}

{finding}

- Adapter: {adapter.vendor}, {adapter.device}
- Driver: {adapter.driver}, through {adapter.backend}
- Runtime: {adapter.runtime} {runtime_version}
- Kernel: {variant}, {configuration}
- Versions: {versions}
{warnings}
    pip install {wgpu} numpy
    python run.py

`run.py` exits with 1 if an output is wrong, and names the first wrong element. `--adapter TEXT` picks an adapter.
{page}
- `*.wgsl`: the shaders as they were compiled, in the order of their dispatch
- `plan.json`: buffers, bindings and dispatch sizes
- `inputs*.npz`, `expected*.npz`: the inputs, and the outputs that NumPy gives for them
- `bounds*.npz`: how far each element may be off; an output with no bound must match bit for bit
- `result.json`: what was measured, and the adapter's details and limits
"""
_PAGE = """\
It runs under wgpu. To run the same in a browser, open `index.html`, which needs no other file and no network.
"""


def choose_result(matching: Sequence[Result]) -> Result:
    """The one that is meant: the only case that failed, or else the only case."""
    candidates = [result for result in matching if result.status in FAILED] or matching
    cases = by_case(candidates)
    if len(cases) > 1:
        names = [f"\n  {op} {case} on {adapter}" for adapter, op, case in list(cases)[:_LISTED]]
        more = "\n  ..." * (len(cases) > _LISTED)
        raise InputError(f"choose one of these {len(cases)} with --op, --case or --adapter:{''.join(names)}{more}")
    return min(candidates, key=lambda each: (precedence(each)[0], each.side == "a", precedence(each)))


def write_repro(result: Result, run_results: Sequence[Result], blobs: Mapping[str, bytes], path: Path) -> list[str]:
    """Into a folder, or a .zip file. Returns warnings. It runs the operator's stored Python."""
    zipped = path.suffix.lower() == ".zip"
    if not zipped and path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: is in the way; name a new or empty folder, or a .zip file")
    source = Source.from_blob(blobs[result.source_hash])
    known = result.capabilities
    try:
        checks = CaseChecks(source, Case.model_validate_json(blobs[result.case_hash]))
        gpu = known or Capabilities(f16=True, software=result.adapter.software)
        program = build_program(source, checks.problem, gpu, result.tunables, result.variant)
    except (Unsupported, Invalid) as reason:
        raise InputError(f"{result.op} {result.case} has no kernel on {result.adapter.id}: {reason}") from reason
    warnings = []
    if known is None:
        warnings.append("The adapter's limits were not recorded, so the shaders are planned for WebGPU's minimum.")
    elif result.kernel_hash not in (None, program.hash):
        warnings.append("These shaders differ from the measured ones; use the version of the farm that measured them.")

    bundle = {
        **_plan_files(program, _checks_to_run(_held_to(result, run_results, blobs, checks), result, program), result),
        "run.py": files("farm.runtimes.wgpu").joinpath("standalone.py").read_bytes(),
        "result.json": result.model_dump_json(indent=2).encode(),
        "README.md": _readme(result, program, warnings).encode(),
    }
    if zipped:
        write_whole(path, _zip(bundle, zipfile.ZIP_DEFLATED))
    else:
        for name, content in bundle.items():
            write_whole(path / name, content)
    return warnings


def default_folder(result: Result) -> Path:
    return Path(_file_name(f"repro-{result.op}-{result.case}"))


def _held_to(
    result: Result, run_results: Sequence[Result], blobs: Mapping[str, bytes], own: CaseChecks
) -> CaseChecks | HeldChecks:
    """In an `ab` run, B may have failed one of A's checks."""
    if not (result.mismatch and result.mismatch.check.startswith(OF_A)):
        return own
    base = next(
        each for each in run_results if each.side == "a" and each.case_hash == result.case_hash and each.op == result.op
    )
    return HeldChecks(CaseChecks(Source.from_blob(blobs[base.source_hash]), own.case), own)


def _checks_to_run(checks: CaseChecks | HeldChecks, result: Result, program: Program) -> list[Check]:
    if result.status == "ok":
        return [checks.timed]
    every = [*checks.probes, checks.timed]
    if program.state:
        # The fault may lie in what an earlier launch left behind.
        return [*every, checks.changed]
    label = result.mismatch.check if result.mismatch else None
    # Nobody knows which inputs a crash happened on.
    return [check for check in every if label and f"{label},".startswith(f"{check.name},")] or every


def _plan_files(program: Program, checks: Sequence[Check], result: Result) -> dict[str, bytes]:
    # A fault that passed the first launches may need many to show again.
    launches = _MANY_LAUNCHES if result.mismatch and result.mismatch.check.endswith(WHILE_TIMED) else 2
    plan: dict[str, Any] = {**program.describe(), "guard_bytes": GUARD, "launches": launches, "checks": []}
    plan["exposed_inputs"] = sorted(program.exposed_inputs)
    bounded = [(check, _bounds(check)) for check in checks]
    bundle = {}
    for number, step in enumerate(plan["steps"], 1):
        name = _file_name(f"{number}_{Path(step['shader']).stem}") + ".wgsl"
        lines = zip(step["wgsl"].split("\n"), for_wgpu(step["wgsl"]).split("\n"), strict=True)
        step["for_wgpu"] = {old: new for old, new in lines if old != new}
        bundle[name], step["wgsl"] = step["wgsl"].encode(), name
    for number, (check, bounds) in enumerate(bounded, 1):
        inputs = {name: as_stored(check.inputs[name], tensor) for name, tensor in program.inputs.items()}
        expected = {name: v.astype(np.uint32) if v.dtype == np.bool_ else v for name, v in check.expected.items()}
        parts = {"inputs": inputs, "expected": expected, "bounds": bounds}
        names = {part: f"{part}{f'_{number}' if number > 1 else ''}.npz" for part in parts}
        bundle |= {names[part]: _npz(arrays) for part, arrays in parts.items()}
        plan["checks"].append({"name": check.name, **names})
    if result.adapter.runtime != "wgpu":
        bundle["index.html"] = render_page(result, program, plan, bounded)
    return {**bundle, "plan.json": json.dumps(plan, indent=2).encode()}


def _bounds(check: Check) -> Arrays:
    with np.errstate(all="ignore"):
        return {
            name: np.asarray(tolerance.absolute + tolerance.relative * np.abs(values.astype(np.float64)))
            for name, values in check.expected.items()
            if (tolerance := check.tolerances[name])
        }


def _npz(arrays: Arrays) -> bytes:
    # np.savez takes names as keywords, so it would refuse a tensor named `file`.
    members = {}
    for name, values in arrays.items():
        np.save(content := io.BytesIO(), np.asarray(values, order="C"), allow_pickle=False)
        members[f"{name}.npy"] = content.getvalue()
    return _zip(members, zipfile.ZIP_STORED)


def _zip(members: Mapping[str, bytes], compression: int) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def _readme(result: Result, program: Program, warnings: Sequence[str]) -> str:
    wgpu = result.versions.get("wgpu", "")
    return _README.format(
        result=result,
        adapter=result.adapter,
        finding=f"    {' '.join(result.reason.split())}" if result.reason else _timing(result),
        runtime_version=result.versions.get(result.adapter.runtime, "(version not recorded)"),
        page=_PAGE * (result.adapter.runtime != "wgpu"),
        variant=program.variant,
        configuration=configuration(result),
        versions=", ".join(f"{name} {version}" for name, version in result.versions.items()) or "not recorded",
        warnings="".join(f"- Warning: {warning}\n" for warning in warnings) + "\nTo run it:\n",
        wgpu=f"wgpu=={wgpu}" if re.fullmatch(r"[\w.]+", wgpu) else "wgpu",
    )


def _timing(result: Result) -> str:
    if not result.median_us:
        return "It is right."
    plain = "plain arithmetic with as many FLOPs" if result.roof_peak else "a plain copy of as many bytes"
    roof = f"; {plain} took {result.roof_us:.1f} µs" if result.roof_us else ""
    return f"It took {result.median_us:.1f} µs ({result.cache} cache, timer: {result.timer}){roof}."


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text)[:100]
