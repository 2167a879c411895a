"""Operator folders from text, and jobs on them."""

from farm.model.case import Case
from farm.ops.folders import find_sources
from tests.support.bench import make_job, measurer

IMPORTS = "import numpy as np; from farm.ops import *\n"


def write_folder(folder, python, **shaders):
    """The Python starts on line 2. Each keyword is a shader's name without its suffix."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "op.py").write_text(IMPORTS + python)
    for name, text in shaders.items():
        (folder / f"{name}.wgsl").write_text(text)
    return folder


def own_source(folder, name=None):
    [source] = [each for each in find_sources(folder).values() if each.folder and name in (None, each.name)]
    return source


def case_of(inputs, outputs, **attrs):
    """A tensor is (dtype, shape), or a whole specification."""
    inputs, outputs = (
        {name: each if isinstance(each, dict) else {"dtype": each[0], "shape": each[1]} for name, each in group.items()}
        for group in (inputs, outputs)
    )
    return Case.model_validate({"name": "case", "inputs": inputs, "outputs": outputs, "attrs": attrs})


def run_case(folder, case, name=None, tunables=None, **settings):
    [result] = measurer().run(make_job(own_source(folder, name), case, tunables=tunables, **settings))
    return result
