"""A wrong or doubtful file is named with its case, field and cause."""

import pytest

from tests.support.case_files import cumsum, refusal, select, tensor, write_cases


def with_x(**fields):
    return {"inputs": {"x": {**tensor(2, 3), **fields}}}


def with_metric(value):
    return {"bench": {"metrics": [{"type": "bandwidth", "value": value}]}}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.json"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"outputs": {"y": tensor(3, 2)}}, "outputs.y.shape: CumSum gives [2, 3], not [3, 2]"),
        ({"outputs": {"y": tensor(2, 3, dtype="f16")}}, "outputs.y.dtype: CumSum gives float32, not float16"),
        ({"outputs": {}}, "outputs.y: is missing"),
        (
            {"inputs": {"x": tensor(2, 3), "axes": tensor()}},
            "inputs.axes: CumSum has no such input; did you mean 'axis'",
        ),
        ({"args": {"axis": 2}}, "axis: "),
        ({"attrs": {"axis": 0}}, "attrs.axis: disagrees with args.axis"),
        ({"preset": "quick"}, "preset: should be 'smoke', 'edge', 'stress', 'model' or 'all', not \"quick\""),
        ({"tunables": {"WORKGROUP_SIZE": -1}}, "tunables.WORKGROUP_SIZE: -1 does not fit"),
        ({"tunables": {"WORKGROUP_SIZE": "64"}}, "tunables.WORKGROUP_SIZE: '64' does not fit"),
        ({"tunables": {"WORKGROUP_SIZE": [64]}}, "tunables.WORKGROUP_SIZE: should be a number, a boolean or text"),
        (with_x(dtype="float64"), "inputs.x.dtype: should be 'float32', "),
        (with_x(shape=[2, -3]), "inputs.x.shape[1]: should be greater than or equal to 0, not -3"),
        (with_x(shape=[2, 2.5]), "inputs.x.shape[1]: should be a whole number, not 2.5"),
        (with_x(shape=[True, 3]), "inputs.x.shape[0]: should be a number, not true"),
        (with_x(data=[1, 2]), "inputs.x.data: has 2 values; [2, 3] needs 6"),
        (with_x(data=[[1, 2, 3], [4, 5, 6]]), "inputs.x.data[0]: should be a number"),
        (with_x(data=[1, "1", 1, 1, 1, 1]), "inputs.x.data[1]: should be a number"),
        (with_x(dtype="f16", data=[0, 0, 70000, 0, 0, 0]), "inputs.x.data[2]: float16 cannot hold 70000"),
        (with_x(dtype="int32", data=[0.5] * 6), "inputs.x.data[0]: int32 cannot hold 0.5"),
        (with_x(dtype="uint32", dist="constant", value=-1), "inputs.x.value: uint32 cannot hold -1"),
        (with_x(dist="constant"), "inputs.x.value: is missing"),
        (with_x(value=3), 'inputs.x.value: needs "dist": "constant"'),
        (with_x(scale=-1), "inputs.x.scale: should be at least 0"),
        (with_metric("args.rows"), "bench.metrics[0].value: the case has no args.rows"),
        (with_metric(True), "bench.metrics[0].value: should be a formula or a number, not true"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_case(fields, message, path):
    said = refusal(write_cases(path, cumsum(**fields)))
    assert any(f"{path}: case 'rows': " in line and message in line for line in said.splitlines()), said


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"atrs": {}}, "atrs: unknown field, ignored; did you mean 'attrs'?"),
        (with_x(sead=1), "inputs.x.sead: unknown field, ignored; did you mean 'seed'?"),
        ({"bench": {"Primary": True}}, "bench.Primary: unknown field, ignored; did you mean 'primary'?"),
        ({"attrs": {"exclusiv": 1}}, "attrs.exclusiv: unknown to CumSum, ignored; did you mean 'exclusive'?"),
        ({"args": {"axis": 1, "revers": 1}}, "args.revers: unknown to CumSum, ignored; did you mean 'reverse'?"),
        ({"tunables": {"WORKGROUP": 64}}, "tunables.WORKGROUP: unknown to CumSum; did you mean 'WORKGROUP_SIZE'?"),
        (with_metric("24"), "declares 24 bytes but must move 48"),
        (with_metric("480"), "declares 480 bytes but must move 48"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_doubtful_case(fields, message, path):
    selection = select(write_cases(path, cumsum(**fields)))
    [warning] = selection.warnings
    assert warning.startswith(f"{path}: case 'rows': ")
    assert message in warning
    assert len(selection.cases) == 1


def test_a_sound_case_has_no_warning(path):
    assert select(write_cases(path, cumsum(args={"axis": 1, "n": 6}, **with_metric("8 * args.n")))).warnings == []


def test_a_shared_warning_is_given_once(path):
    write_cases(path, *(cumsum(f"c{n}", note="") for n in range(5)), tunablespace={})
    top, shared = select(path).warnings
    assert top == f"{path}: tunablespace: unknown field, ignored; did you mean 'tunableSpace'?"
    assert shared.endswith("(and 4 more like it)")


@pytest.mark.parametrize("prefix", ["", "// untidy\n"])
def test_every_problem_is_listed_together(prefix, tmp_path):
    index = {
        name: tensor(1, dtype="int32", data=[value]) for name, value in {"starts": 0, "ends": 4, "steps": 0}.items()
    }
    step = {"name": "still", "inputs": {"data": tensor(4), **index}, "outputs": {"output": tensor(4)}}
    block = {
        "name": "odd",
        "attrs": {"blocksize": 2},
        "inputs": {"input": tensor(1, 1, 3, 4)},
        "outputs": {"output": tensor(1, 4, 1, 2)},
    }
    write_cases(tmp_path / "a.json", step, op="Slice")
    write_cases(tmp_path / "b.json", block, op="SpaceToDepth")
    write_cases(tmp_path / "c.json", cumsum(), op="CumSun")
    path = write_cases(tmp_path / "d.json", cumsum("twin"), cumsum("twin"), cumsum("key", preset="edge"), cumsum(None))
    path.write_text(prefix + path.read_text().replace('"preset"', '"preset": "smoke", "preset"'))

    heading, *lines = refusal(tmp_path).splitlines()
    assert heading == "6 problems in the case files:"
    expected = [
        ("a.json: case 'still': ", "steps"),
        ("b.json: case 'odd': ", "blocksize"),
        ("c.json: op: unknown operator 'CumSun'", "did you mean 'CumSum'?"),
        ("d.json: case 'key': preset: ", "duplicate key"),
        ("d.json: case 'twin': name: ", "duplicate case name: cases 1 and 2"),
        ("d.json: case 4: name: ", "should be text"),
    ]
    for line, (place, cause) in zip(lines, expected, strict=True):
        assert place in line
        assert cause in line


def test_two_files_cannot_share_a_case_name(tmp_path):
    first, second = (write_cases(tmp_path / name, cumsum()) for name in ("a.json", "b.json"))
    assert refusal(first, second) == f"{second}: case 'rows': name: duplicate case name: {first} has it too"
    assert len(select(first, first).cases) == 1


def test_a_test_that_gives_way_takes_no_other_cases_name(tmp_path):
    write_cases(tmp_path / "bench.json", cumsum("rows"), cumsum("rows_test"))
    write_cases(tmp_path / "test.json", cumsum("rows"))
    assert [each.case.name for each in select(tmp_path).cases] == ["rows", "rows_test", "rows_test2"]


def test_a_message_carries_no_terminal_escape(path):
    assert "\x1b" not in refusal(write_cases(path, cumsum("\x1b[2J"), cumsum(attrs={"\x1b[2J": 1})))
