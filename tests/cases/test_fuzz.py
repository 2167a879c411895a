"""Whatever goes in, out come cases or a clean error. FARM_FUZZ_ROUNDS makes the search longer."""

import json
import os
import random
from collections import Counter

import pytest

from farm.cases.metrics import declared_work
from farm.cases.selection import select_cases
from farm.measure.tensors import tensor_values
from farm.model.case import Case
from farm.model.errors import InputError
from farm.model.formula import FormulaError, evaluate
from farm.model.paths import shipped
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from tests.support.case_files import cumsum, tensor
from tests.support.effort import THOROUGH

pytestmark = pytest.mark.filterwarnings("error")

ROUNDS = int(os.environ.get("FARM_FUZZ_ROUNDS", 1000 if THOROUGH else 300))
WORDS = [
    *["args.n", "args.", "shapes.x", "numel(", "dtypeBytes(", "'f16'", "0", "2", "7.5", "1e308", "9" * 400, "1j", "if"],
    *["else", "for", "in", "not", "is", "lambda", "f'", "b'", "None", "**", "...", "\ud800", "²", "٣", "é"],
    *["attrs.", "ranks.x", "dim(", "ceilDiv(", "pow2ceil(", "min(", "max(", " if 1 else ", "==", "<", " and ", "!"],
    *"+-*/%()[],.' \n\0\\#_",
]
VALUES = [
    *[None, True, 0, 1, -1, 2, 0.5, -0.0, 1e308, 2**31, 2**63, 10**400, float("nan"), float("inf")],
    *["", "x", "NaN", "f16", "int64", "bool", "constant", "empty", "\ud800", "\0", "1/0", "Equal"],
    *[[], [0], [-1], [1, 1], [[]], [None], [0.5], ["a"], [10**30], {}, {"a": {}}, {"dtype": "f32", "shape": []}],
    *["randint", "linearMod", "q4pair", "cycle", "linspace", "fillFloat32", "int8", "12", 255, 256, 1e12, -1e30],
    *[{"$ref": f"#/fixtureArrays/{key}"} for key in ("six", "loop", "none", "")],
]
KEYS = ["op", "cases", "tunableSpace", "name", "args", "attrs", "axis", "axes", "data", "value", "scale", "", "\ud800"]
KEYS += ["$ref", "values", "kind", "min", "max", "offset", "signed", "mod", "step", "dist", "tolerance", "nanCount"]
SCRAPS = [b"/*", b"*/", b"//", b",", b'"', b"{", b"}", b"[", b"]", b"\\u", b"\\ud800", b"\0", b"\xff", b"|\n|", b"e999"]


PATTERNS = [
    {"kind": "values", "values": {"$ref": "#/fixtureArrays/six"}},
    {"kind": "cycle", "values": [1, 2]},
    {"kind": "constant", "value": 2},
    {"kind": "linspace", "start": -1, "end": 4},
    {"kind": "rotarySin", "thetaStart": 1, "thetaStep": 0.5},
    {"kind": "fillFloat32", "sinStep": 0.1, "cosStep": 0.2, "scale": 3, "offset": 1},
]


@pytest.fixture(scope="module")
def samples():
    documents = [json.loads(path.read_text()) for path in sorted(shipped("cases").glob("*/*.json"))]
    return [json.dumps({**each, "cases": [case]}, indent=1) for each in documents for case in each["cases"]]


def upstream_samples():
    forms = [
        *({"data": data} for data in PATTERNS),
        {"dist": "uniform", "scale": 2, "offset": 1, "signed": False},
        {"min": 0, "max": 5},
        {"dist": "randint", "min": -2, "max": 3},
        {"dist": "linearMod", "mod": 4, "step": 3},
        {"dist": "q4pair"},
    ]
    arrays = {"six": [1, 2, 3, 4, 5, 6], "loop": {"$ref": "#/fixtureArrays/loop"}}
    more = {"requires": {"features": ["subgroups"], "limits": {"maxBufferSize": 5}}, "tunableSpace": {"A": [1]}}
    for form in forms:
        for dtype in ("float16", "int32"):
            inputs = {"x": tensor(2, 3, dtype=dtype, **form), "axis": tensor(dtype="int64", data=["1"])}
            case = cumsum(inputs=inputs, outputs={"y": tensor(2, 3, dtype=dtype, tolerance=0.5)}, **more)
            yield json.dumps({"op": "CumSum", "fixtureArrays": arrays, "cases": [case]})


def test_formulas():
    rng, case, outcomes = random.Random(1), Case.model_validate(cumsum(vars={"n": 3})), Counter()
    for _ in range(10 * ROUNDS):
        try:
            assert 0 <= evaluate("".join(rng.choices(WORDS, k=rng.randint(1, 7))), case) < 1e30
            outcomes["value"] += 1
        except FormulaError:
            outcomes["error"] += 1
    assert min(outcomes["value"], outcomes["error"]) > ROUNDS / 20


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 2)):
            yield value, key
            yield from places(value[key])


def changed_value(text, rng):
    document = json.loads(text)
    for holder, key in rng.sample(list(places(document)), rng.randint(1, 2)):
        if isinstance(holder, dict) and rng.random() < 0.3:
            if rng.random() < 0.5:
                holder.pop(key, None)
                continue
            key = rng.choice(KEYS)
        holder[key] = rng.choice(VALUES)
    return (rng.choice(["", "// untidy\n"]) + json.dumps(document)).encode()


def changed_bytes(text, rng):
    content = bytearray(text.encode(rng.choice(["utf-8", "utf-8", "utf-16"])))
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        content[at : at + rng.choice([0, 1, 2, 50])] = rng.choice([*SCRAPS, b"", b" ", rng.randbytes(2)])
    return bytes(content)


@pytest.mark.parametrize(
    ("change", "upstream"), [(changed_value, False), (changed_bytes, False), (changed_value, True)]
)
def test_files(change, upstream, samples, tmp_path):
    samples = list(upstream_samples()) if upstream else samples
    rng, sources, path, outcomes = random.Random(2), find_sources(), tmp_path / "fuzz.json", Counter()
    for _ in range(ROUNDS):
        path.write_bytes(change(rng.choice(samples), rng))
        try:
            selection = select_cases(sources, [path])
        except InputError as error:
            assert str(path) in str(error)
            # That would be an operator's own exception, where it should have raised Invalid.
            assert "fails on it" not in str(error), path.read_bytes()
            str(error).encode()
            outcomes["refused"] += 1
            continue
        for op, case, _ in selection.cases:
            assert declared_work(load_operator(sources[op]), Case.model_validate_json(case.to_blob())).bytes >= 0
            for spec in case.inputs.values() if upstream else ():
                assert spec.tensor.size > 1000 or tensor_values(spec, "seed").shape == spec.shape
        outcomes["read"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > ROUNDS / 100
