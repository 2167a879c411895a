"""A gate does not pass without evidence."""

import json
import shutil

import pytest

from farm.client.bundling import bundle
from farm.client.local import LocalFarm
from farm.client.running import run_locally
from farm.engine.preparing import prepare_ab
from farm.model.filters import CaseFilter
from farm.model.job import Settings
from farm.model.request import Request
from farm.reports.markdown import comparisons_markdown
from farm.store.results import load_results
from farm.verdicts.compare import compare_results, compare_sides
from farm.verdicts.gate import fails
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.effort import thorough
from tests.support.repositories import append
from tests.support.results import adapter, result, store_run

GATED = {"slower", "broken"}


@pytest.fixture
def sides(tmp_path):
    write_copy(tmp_path / "a", "Copy", cases={"one": {}, "two": {}})
    return tmp_path / "a", shutil.copytree(tmp_path / "a", tmp_path / "b")


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def ab(store, sides, cases=(), **options):
    request = Request(cases=list(cases), settings=Settings(budget_s=0.01, **options))
    results = load_results(store, run_locally(store, prepare_ab(request, *sides)).run)
    return compare_sides(results), results


def test_a_stored_ab_run_fails_the_gate_when_a_crash_took_both_sides(store):
    results = [
        result(case, status=status, side=side) for case, status in (("x", "ok"), ("y", "crashed")) for side in "ab"
    ]
    store_run(store, "sides", results, kind="ab")
    farm("compare", "sides", expect=1)
    farm("compare", "sides", "--fail-on", "none")


@pytest.mark.parametrize("what", ["reference", "tolerance", "inputs"])
def test_a_wrong_kernel_is_broken_though_its_checks_were_edited_to_agree(store, sides, what):
    python = sides[1] / "Copy/op.py"
    change(sides[1] / "Copy/copy.wgsl", "= x[i]", "= max(x[i], -0.9)")
    if what == "reference":
        change(python, 'inputs["x"]}', 'inputs["x"].clip(-0.9, None)}')
    elif what == "tolerance":
        append(python, "from farm.ops import Tolerance\nop.tolerance(lambda p, inputs: Tolerance(absolute=0.2))")
    else:
        append(python, 'op.plant(lambda p, inputs, rng: inputs["x"].clip(0, None, out=inputs["x"]))')
    [held], _ = ab(store, sides, ["one"])
    assert (held.verdict, held.changed_checks) == ("broken", [what])
    assert "A's timed inputs" in held.reason
    verdicts, _ = ab(store, sides, ["one"], accept_checks=True)
    assert verdicts[0].ratio and verdicts[0].changed_checks == [what]
    assert f"B changes the checks of 1 case(s): {what}." in comparisons_markdown(verdicts)


def test_other_tensors_need_the_flag(store, sides):
    change(sides[1] / "Copy/op.py", '"y"', '"z"')
    change(sides[1] / "Copy/copy.wgsl", "y[i]", "z[i]")
    change(sides[1] / "Copy/bench.json", '"y"', '"z"')
    held, _ = ab(store, sides, ["one"])
    assert {each.verdict for each in held} == {"broken"} and "--accept-checks" in held[0].reason
    [accepted], _ = ab(store, sides, ["one"], accept_checks=True)
    assert accepted.ratio and accepted.changed_checks == ["case", "tensors"]


def test_a_deleted_probe_still_holds_and_its_bundle_has_it(store, sides, tmp_path):
    probe = 'from farm.ops import Probe\nop.probes(lambda p, inputs, rng: [Probe("large", {"x": inputs["x"] * 9})])'
    append(sides[0] / "Copy/op.py", probe)
    change(sides[1] / "Copy/copy.wgsl", "= x[i]", "= min(x[i], 1.0)")
    [held], results = ab(store, sides, ["one"])
    assert (held.verdict, held.changed_checks, results[1].mismatch.check) == ("broken", ["probes"], "A's large")
    bundle(LocalFarm(store), "latest", CaseFilter(cases=[results[1].case]), tmp_path / "bug")
    assert [each["name"] for each in json.loads((tmp_path / "bug/plan.json").read_text())["checks"]] == ["A's large"]


def test_b_is_held_to_its_own_checks_too_and_an_edit_elsewhere_is_no_change(store, sides):
    append(sides[1] / "Copy/op.py", "# A comment.\n")
    [same], _ = ab(store, sides, ["one"])
    assert same.ratio and same.changed_checks == []
    change(sides[1] / "Copy/op.py", 'inputs["x"]}', '-inputs["x"]}')
    assert ab(store, sides, ["one"])[0][0].verdict == "broken"


@thorough
def test_the_command_says_that_checks_changed_and_takes_the_flag(sides):
    change(sides[1] / "Copy/copy.wgsl", "= x[i]", "= -x[i]")
    change(sides[1] / "Copy/op.py", 'inputs["x"]}', '-inputs["x"]}')
    quick = ("--budget", "0.01", "--case", "one", "--fail-on", "broken")
    for flags, code in (((), 1), (["--accept-checks"], 0)):
        assert "B changes the checks" in farm("ab", *sides, *quick, *flags, expect=code).stdout


def test_a_case_cannot_be_dropped_or_redefined_to_hide_a_fault(store, sides):
    write_copy(sides[1], "Copy", cases={"two": {"needs_f16": 0}})
    change(sides[1] / "Copy/op.py", 'gpu.f16 or not p.attrs["needs_f16"]', "p.attrs['needs_f16'] is not False")
    verdicts, _ = ab(store, sides)
    assert {each.case for each in verdicts if each.verdict == "broken"} == {"one", "two"}
    assert [each.case for each in verdicts if each.ratio] == ["two (as B defines it)"]
    assert "ran before, and is now refused" in verdicts[0].reason and verdicts[0].changed_checks == ["case"]
    accepted, _ = ab(store, sides, accept_checks=True)
    assert {each.case: each.verdict == "missing" for each in accepted} == {"one": True, "two": False}


def test_an_unreadable_case_file_in_a_frees_b_from_that_operators_cases_alone(store, sides):
    for side in sides:
        write_copy(side, "Other")
    change(sides[0] / "Other/bench.json", "float32", "float99")
    write_copy(sides[1], "Copy", cases={"two": {}})
    verdicts, _ = ab(store, sides)
    assert {each.case: each.changed_checks for each in verdicts} == {"one": ["case"], "two": [], "small": ["case"]}


def test_a_new_operator_is_verified_by_its_conformance_cases_or_said_not_to_be(store, sides):
    for name in ("Tested", "Untested"):
        write_copy(sides[1], name, wrong=True)
    (sides[1] / "Tested/bench.json").rename(sides[1] / "Tested/test.json")
    (sides[1] / "Untested/bench.json").unlink()
    assert [each.op for each in ab(store, sides)[0] if each.verdict == "broken"] == ["Tested"]
    assert prepare_ab(Request(), *sides).warnings[-1].startswith("Untested is in only one of the folders")


def test_a_new_operator_alone_passes_a_gate_on_correctness(store, sides):
    write_copy(sides[1], "New")
    verdicts, results = ab(store, sides, ["small"])
    assert not fails(verdicts, {"broken"}, {each.status for each in results if each.side == "b"})
    assert not any("built-in" in each for each in prepare_ab(Request(ops=["New"]), *sides).warnings)


def test_operators_that_one_side_lacks_are_run_and_listed(sides):
    write_copy(sides[0], "Lost")
    write_copy(sides[1], "Added")
    write_copy(sides[1], "AddedWrong", wrong=True)
    document = farm_json("ab", *sides, "--budget", "0.01", expect=1)
    verdicts = {each["op"]: (each["verdict"], bool(each["new_us"])) for each in document["comparisons"]}
    del verdicts["Copy"]
    assert verdicts == {"Lost": ("missing", False), "Added": ("missing", True), "AddedWrong": ("broken", False)}


@pytest.mark.parametrize(
    ("on", "verdict"),
    [
        (adapter(), "broken"),
        (adapter(driver="2"), "broken"),
        (adapter(vendor="B"), "missing"),
        (adapter("b"), "missing"),
    ],
)
def test_a_refusal_is_broken_only_where_the_case_ran_before(on, verdict):
    assert compare_results([result()], [result(status="skipped", on=on)])[0].verdict == verdict


def test_with_no_ratio_a_gate_on_speed_cannot_pass(store):
    store_run(store, "gpu", [result("a"), result("b")])
    store_run(store, "software", [result("a", 500, cache="hot"), result("b", 500, cache="hot")])
    store_run(store, "part", [result("a"), result("c")])
    assert "nothing was compared for speed" in farm("compare", "gpu", "software", expect=3).stderr
    farm("compare", "gpu", "software", "--fail-on", "broken")
    farm("compare", "gpu", "part")


def test_a_known_failure_in_one_configuration_hides_no_slowdown_and_is_never_the_same():
    def verdicts(us):
        failing = result(status="wrong", tunables={"N": 2})
        return compare_results([result(), failing], [result(us=us, kernel="new"), failing])

    assert (verdicts(10)[0].verdict, verdicts(20)[0].verdict) == ("missing", "slower")
    assert fails(verdicts(20), GATED)
