"""Runs jobs in this process, on the adapter that the environment selects."""

import os
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from unittest.mock import patch

from benchmarks.networks.drawing import completed
from farm.engine.assignment import preference
from farm.measure import admission
from farm.measure.measurer import Measurer
from farm.model.base import content_hash
from farm.model.case import Case
from farm.model.job import Candidate, Job, Settings
from farm.model.paths import shipped
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.runtimes.choice import start_runtime

BLOBS = {}
built_in = cache(find_sources)
# The founding operators before there were families. Their text never changes, so a test may edit it.
RELEASED = shipped("kernels") / "_released"
released = cache(lambda: find_sources(RELEASED))


@cache
def offer():
    opengl = os.environ.get("FARM_TEST_BACKEND") == "OpenGL"
    found = start_runtime(None, opengl, os.environ.get("FARM_TEST_RUNTIME", "wgpu")).offers("test", {})
    return min((each for each in found if (each.adapter.backend == "OpenGL") == opengl), key=preference)


@cache
def measurer(**capabilities):
    changed = offer().capabilities.model_copy(update=capabilities)
    return Measurer(offer().model_copy(update={"capabilities": changed}), BLOBS.__getitem__)


def make_case(op, inputs, name="case", outputs=(), **attrs):
    """`inputs` maps names to (dtype, shape), or to a whole specification. `outputs` names optional or variadic ones."""
    specs = {k: v if isinstance(v, dict) else {"dtype": v[0], "shape": list(v[1])} for k, v in inputs.items()}
    return Case.model_validate(completed(load_operator(built_in()[op]), name, specs, attrs, outputs))


def make_job(source, case, variant=None, tunables=None, **settings):
    blob = case.to_blob()
    BLOBS.update({content_hash(blob): blob, source.hash: source.blob})
    return Job(
        op=source.name,
        case=case.name,
        case_hash=content_hash(blob),
        candidates=[Candidate(source_hash=source.hash, folder=source.folder, variant=variant, tunables=tunables or {})],
        settings=Settings(**{"budget_s": 0.01, **settings}),
    )


def check(op, case, variant=None, tunables=None, **capabilities):
    job = make_job(built_in()[op], case, variant, tunables, check_only=True)
    # A software driver that poses as hardware compiles during its first launch, which may pass hardware's limit.
    with patch.object(admission, "_LONGEST_LAUNCH_US", 60e6) if offer().capabilities.software else nullcontext():
        [result] = measurer(**capabilities).run(job)
    return result


def broken(op, case, shader, old, new, variant=None):
    """Why a built-in is found wrong once this text in one of its shaders is replaced."""
    source = built_in()[op]
    path = source.find(shader)
    assert source.files[path].count(old) == 1
    changed = replace(source, files={**source.files, path: source.files[path].replace(old, new)})
    [result] = measurer().run(make_job(changed, case, variant, check_only=True))
    assert result.status == "wrong", result.reason
    return result.reason
