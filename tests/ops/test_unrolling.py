"""`@unroll` writes a loop out, and changes nothing else."""

import random

import pytest

from farm.ops.unrolling import unrolled
from tests.support.folders import case_of, run_case, write_folder

PYTHON = """op = Operator("Rows", inputs=["x"], outputs=["y"])
op.shapes(lambda p: {"y": Tensor("uint32", p["x"].shape[:1])})
op.reference(lambda p, i: {"y": i["x"][:, 1:].sum((1, 2), np.uint32)})
@op.variant
def only(p, gpu, t):
    rows, down, across = p["x"].shape
    return Plan([dispatch("rows.wgsl", [read("x"), write("y")], groups=1, threads=rows, DOWN=down, HALF=across // 2)])
"""
WGSL = """const ACROSS = 2u * HALF;
fn main(group: u32, thread: u32) {
    var sum = 0u; // @unroll in a comment is text, and so is }
    @unroll for (var a = 1u; a < DOWN;
                 a++) {
        let first = (thread * DOWN + a) * ACROSS; // {
        @unroll for (var b = 0u; b < ACROSS; b++) { sum += x[first + b]; }
    }
    y[thread] = sum;
}
"""


def result_of(folder, wgsl, down=3):
    case = case_of({"x": ("uint32", [5, down, 4])}, {"y": ("uint32", [5])})
    return run_case(write_folder(folder / "Rows", PYTHON, rows=wgsl), case, check_only=True)


@pytest.mark.parametrize("down", [1, 2, 7])
def test_nested_loops_give_the_same_result(tmp_path, down):
    result = result_of(tmp_path, WGSL, down)
    assert result.status == "ok", result.reason


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("x[first + b]", "x[nonsense]", 7, "nonsense"),
        ("y[thread] = sum", "y[thread] = nonsense", 9, "nonsense"),
        ("b < ACROSS", "b < thread", 7, "needs constant bounds"),
        ("var sum = 0u;", "var sum = 0u; const ACROSS = 2u;", 7, "`ACROSS` is declared inside the function"),
        ("b < ACROSS", "b < 5000u", 7, "at most 1024 turns"),
        ("b < ACROSS", "b <= ACROSS", 7, "must be followed by"),
        ("sum += x[first + b];", "continue;", 4, "cannot hold `break` or `continue`"),
        ("sum += x[first + b];", "b += 2u;", 7, "change its counter"),
    ],
)
def test_an_error_is_at_the_authors_line(tmp_path, old, new, line, cause):
    result = result_of(tmp_path, WGSL.replace(old, new))
    assert result.status == "error" and f"rows.wgsl:{line}: " in result.reason and cause in result.reason


def test_a_counter_keeps_its_sign_and_may_share_a_members_name():
    [line], _ = unrolled(["@unroll for (var x = 0; x < 2; x++) { at.x = x - 1; }"], ["here"], [])
    assert line == "{ let x = 0i; at.x = x - 1; } { let x = 1i; at.x = x - 1; }"


def test_every_line_keeps_its_origin():
    rng = random.Random(0)
    for _ in range(50):
        lines, turns, wanted = [], [], {}
        for n in range(20):
            if rng.random() < 0.3 and len(turns) < 3:
                lines.append(f"@unroll for (var i{n} = 0u; i{n} < {(count := rng.randrange(4))}u; i{n}++) {{")
                turns.append(count * (turns or [1])[-1])
            elif turns and rng.random() < 0.3:
                lines.append("}")
                turns.pop()
            else:
                lines.append(f"call({n});")
                wanted[n] = (turns or [1])[-1]
        lines += ["}"] * len(turns)
        written = list(zip(*unrolled(lines, [str(n) for n in range(len(lines))], []), strict=True))
        for n, copies in wanted.items():
            assert [origin for line, origin in written if f"call({n})" in line] == [str(n)] * copies
