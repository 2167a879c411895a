"""Files as people have them give the cases of the clean file, down to their hashes."""

import json
import math
import re
from pathlib import Path

import pytest

from farm.model.paths import shipped
from tests.support.case_files import cumsum, refusal, select, tensor, write_cases

CLEAN = shipped("cases") / "ReduceMin/bench.json"
AS_COPIED = Path(__file__).parent / "as-copied"


def with_trailing_commas(text):
    return re.sub(r"(?<=[^\s\[{,])(\s*\n\s*[\]}])", r",\1", text)


def with_comments(text):
    return '// Like {"op": "Equal"}\n' + text.replace('"cases": [', '/* a }\n b */ "cases": [ // "x": ]') + "\n// }"


FORMS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 BE without a mark": lambda text: text.encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR and comments": lambda text: with_comments(text).replace("\n", "\r"),
    "comments": with_comments,
    "a block comment first": lambda text: '/* Once\n {"op": "Equal"}\n*/\n' + text,
    "trailing commas": with_trailing_commas,
    "fence": lambda text: (
        f"Cases for {{you}}, from https://example.org/a:\n\n```json\n{text}\n```\nThat is all {{ok}}."
    ),
    "no-break spaces": lambda text: text.replace("  ", "\u00a0\u00a0"),
    "curly quotes": lambda text: re.sub(r'"([^"]*)"', r"“\1”", text),
    "upper-case dtypes": lambda text: text.replace("float32", "FLOAT32"),
    "f32": lambda text: text.replace("float32", "f32"),
    "operator's case": lambda text: text.replace("ai.onnx.ReduceMin", "reducemin"),
    "words' case": lambda text: text.replace('"normal"', '"Normal"').replace('"smoke"', '"SMOKE"'),
    "whole numbers with a point": lambda text: json.dumps(json.loads(text, parse_int=float)),
    "sorted keys": lambda text: json.dumps(json.loads(text), sort_keys=True),
    "all at once": lambda text: f"```\n{with_comments(with_trailing_commas(text))}\n```".replace("\n", "\r\n").encode(
        "utf-16"
    ),
}


def content(selection):
    return [(each.op, each.case, each.case.to_blob(), repr(each.tunable_space)) for each in selection.cases]


@pytest.mark.parametrize("form", FORMS)
def test_same_as_clean(form, tmp_path):
    changed = FORMS[form](CLEAN.read_text())
    assert changed != CLEAN.read_text()
    path = tmp_path / "cases.json"
    path.write_bytes(changed if isinstance(changed, bytes) else changed.encode())
    assert content(select(path)) == content(select(CLEAN))


@pytest.mark.parametrize(("page", "op"), list(enumerate(["SpaceToDepth", "Slice", "CumSum", "Equal", "ReduceMin"], 1)))
def test_copied_from_a_web_page(page, op):
    assert content(select(AS_COPIED / f"page{page}.txt")) == content(select(suite="founding", ops=[op]))


def test_a_folder_of_copied_pages():
    assert len(select(AS_COPIED).cases) == 78
    assert {each.op for each in select(AS_COPIED, ops=["cumsum"]).cases} == {"CumSum"}


@pytest.mark.parametrize("prefix", ["", "// untidy\n"])
def test_text_and_numbers_survive(prefix, tmp_path):
    name = "a // b /* c */ ,] é"
    data = [math.nan, -math.inf, -0.0, 0.1, 1e-45, 16777217]
    path = write_cases(tmp_path / "c.json", cumsum(name, inputs={"x": tensor(2, 3, data=data)}))
    path.write_text(prefix + path.read_text())
    [(_, case, _)] = select(path).cases
    assert case.name == name
    assert repr(case.inputs["x"].data) == "['NaN', '-Infinity', -0.0, 0.1, 1e-45, 16777217]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no JSON object"),
        ("<html></html>", "holds no JSON object"),
        ("[1]", "should be an object"),
        ('{"op": "CumSum"}', "cases: is missing"),
        ('{"cases": []}', "cases: is empty"),
        ('{"cases": [\n{"name": "é"', "line 2, column 13: the file ends"),
        ('Title\n```\n{"cases": [\n{"name": "a"}\n{"name": "b"}]}', "line 5, column 1: missing a comma"),
        ('{"cases": []}\n{"cases": []}', "line 2, column 1: more JSON follows"),
        ('{"cases": []}, "op": "CumSum"}', "more JSON follows"),
        ('\n"op": "CumSum", "tunableSpace": {"A": [1]}', "line 2: a key comes before the opening brace"),
        ('{"cases": [' + "9" * 5000 + "]}", "too many digits"),
        (b'{\n"cases": "\xe9"}', "line 2: is not UTF-8 text"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_not_a_case_file(text, message, tmp_path):
    path = tmp_path / "c.json"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    said = refusal(path)
    assert f"{path}: " in said
    assert message in said
