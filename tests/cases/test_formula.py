import pytest

from farm.model.case import Case
from farm.model.formula import FormulaError, evaluate
from tests.support.case_files import tensor

CASE = Case.model_validate(
    {
        "name": "c",
        "vars": {"rows": 10, "dtype": "F16", "in": 3, "flag": True},
        "args": {"rows": 99, "cols": 7},
        "inputs": {"x": tensor(2, 3, 5), "s": tensor()},
        "outputs": {"y": tensor(4, 0)},
    }
)


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("1 + 2 * 3", 7),
        ("(1 + 2) * 3", 9),
        ("10 - 4 - 3", 3),
        ("7 / 2", 3.5),
        ("7 % 4", 3),
        ("2 ** 10", 1024),
        ("1.5e3", 1500),
        (" 2 *\n -(-4)", 8),
        (4096, 4096),
        ("args.rows * args.cols", 70),
        ("args.in", 3),
        ("numel(shapes.x) * dtypeBytes(args.dtype)", 60),
        ("numel(shapes.s) + numel(shapes.y)", 1),
        ("shapes.x[0] * shapes.x[-1]", 10),
        ("dtypeBytes('bool')", 4),
    ],
)
def test_value(formula, value):
    assert evaluate(formula, CASE) == value


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("", "not a formula"),
        ("2 *", "not a formula"),
        ("args.row", "no args.row; did you mean 'rows'"),
        ("numel(shapes.z)", "no shapes.z"),
        ("numel(3)", "3 is not a shape"),
        ("shapes.x * 2", "shapes.x is not a number"),
        ("args.dtype * 2", "args.dtype is not a number"),
        ("args.flag", "not a number"),
        ("shapes.x[3]", "no axis 3"),
        ("dtypeBytes('float128')", "not a dtype"),
        ("1 / (args.cols - 7)", "divides by zero"),
        ("1 % 0", "undefined"),
        ("ceilDiv(1e999, 1e999)", "undefined"),
        ("(-8) ** 0.5", "undefined"),
        ("1 - 2", "gives -1"),
        ("9 ** 9 ** 9 ** 9", "gives inf"),
        ("1e999 - 1e999", "gives nan"),
        ("2 ^ 10", "'^' at character 3"),
        ("4 # * 1000", "'#'"),
        ("1,024", "not a formula"),
        ("1,124", "cannot use"),
        ("4 // 2", "cannot use"),
        ("args.rows.__class__", "cannot use"),
        ("1+" * 500 + "1", "the limit is 1,000"),
        ("(" * 400 + "1" + ")" * 400, "nested"),
    ],
)
def test_refusal(formula, cause):
    with pytest.raises(FormulaError) as caught:
        evaluate(formula, CASE)
    assert cause in str(caught.value)


def test_python_is_not_run(tmp_path):
    with pytest.raises(FormulaError):
        evaluate(f"open('{tmp_path / 'made'}', 'w')", CASE)
    assert not (tmp_path / "made").exists()
