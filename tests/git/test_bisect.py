"""Planted faults in real repositories. The slowdowns are of many times, so that a busy machine cannot hide them."""

import re
from pathlib import Path

import pytest

from farm.client.bisecting import bisect, fork_point
from farm.client.running import Listener
from farm.engine.intake import take_in
from farm.engine.revisions import Revision
from farm.model.errors import InputError
from farm.model.job import Settings
from farm.model.request import Request
from farm.verdicts.bisection import Observation, is_settled, mark
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.effort import thorough
from tests.support.repositories import append

SLOW, SLOWER = 3000, 40000


@pytest.fixture
def find(remote, child):
    def on_the_head(good, bad="HEAD", **settings):
        ends = Revision.of(good, Path()), Revision.of(bad, Path())
        request = Request(settings=Settings(budget_s=0.1, min_effect=0.5, **settings))
        return bisect(remote, *ends, take_in(request, sides=ends, child=child), Listener(), child)

    return on_the_head


def plant(repo, *changes):
    """A commit for each dictionary of `write_copy`'s options. `shader` and `python` are added to those files."""
    commits = []
    for change in changes:
        options = dict(change)
        shader, python = options.pop("shader", ""), options.pop("python", "")
        write_copy(repo.root, "Copy", **options)
        append(repo.root / "Copy/copy.wgsl", shader)
        append(repo.root / "Copy/op.py", python)
        commits.append(repo.commit())
    return commits


def test_a_slowdown_and_a_wrong_result_are_found_among_16_commits(repo):
    kernels, commits = repo.root / "kernels", []
    for number in range(16):
        write_copy(kernels, "Slowed", steps=SLOW if number >= 5 else 1)
        write_copy(kernels, "Spoilt", wrong=number >= 11)
        for name in ("Slowed", "Spoilt"):
            append(kernels / name / "copy.wgsl", f"const VERSION = {number};\n")
            if number == 7:
                append(kernels / name / "op.py", "raise ValueError('half done')\n")
            if number in (3, 13):
                append(kernels / name / "copy.wgsl", "half done\n")
        commits.append(repo.commit(f"Commit {number}"))
    write_copy(kernels, "Slowed", wrong=True)
    (repo.root / "docs").mkdir()
    before = repo.files()

    options = ("--kernels", "../kernels", "--budget", 0.1, "--min-effect", 0.5, "--tag", "why=test")
    found = farm_json("bisect", "main~15", "main", *options, cwd=repo.root / "docs", expect=1)

    assert (found["first_bad"], found["verdict"]) == (commits[5], "slower")
    assert [(each["op"], each["verdict"], each["first_bad"]) for each in found["culprits"]] == [
        ("Slowed", "slower", commits[5]),
        ("Spoilt", "broken", commits[11]),
    ]
    skipped = {each["commit"]: each["reason"] for each in found["skipped"]}
    assert re.match(rf"{commits[7][:10]}:kernels/\w+/op.py:\d+: ValueError", skipped[commits[7]])
    assert re.match(rf"error: {commits[3][:10]}:kernels/\w+/copy.wgsl:\d+: ", skipped[commits[3]])
    assert repo.files() == before
    runs = {run["run"]: run["commit"] for run in farm_json("runs", "--tag", "why=test", "--limit", 100)}
    assert runs == {step["run"]: step["commit"] for step in found["steps"]}


@thorough
def test_a_skipped_commit_at_the_boundary_leaves_a_range(repo, head):
    commits = plant(repo, {}, {}, {"shader": "oops"}, {"python": "oops"}, {"wrong": True}, {"wrong": True})
    said = farm("bisect", commits[0], "HEAD", "--budget", 0.01, env=head.env, expect=1).stdout
    assert "No single commit" in said and "first bad" not in said
    assert [commit[:10] in said for commit in commits] == [False, False, True, True, True, False]


def test_a_slowdown_in_two_steps_has_two_culprits(repo, find):
    commits = plant(repo, {}, {}, *[{"steps": SLOW}] * 3, {"steps": SLOWER}, {"steps": SLOWER})
    found = find(commits[0])
    assert [each.first_bad for each in found.culprits] == [commits[2], commits[5]]
    assert found.first_bad == commits[2]


def test_no_commit_is_named_if_bad_is_not_worse(repo, find):
    commits = plant(repo, {"steps": SLOW}, {"wrong": True}, {}, {"shader": "// A remark.\n"})
    for good, verdicts in ((commits[0], {"faster"}), (commits[2], {"same", "unclear"})):
        found = find(good)
        assert (found.first_bad, found.culprits) == (None, []) and found.verdict in verdicts


def test_a_branch_is_entered_and_not_blamed_for_what_it_forked_without(repo, find):
    write_copy(repo.root, "Other")
    [fork] = plant(repo, {"steps": SLOW})
    [good] = plant(repo, {})
    repo.git("switch", "--create", "side", fork)
    innocent = repo.commit()
    write_copy(repo.root, "Other", steps=SLOW)
    guilty, _ = repo.commit(), repo.commit()
    repo.git("switch", "main")
    repo.merge("side")
    assert [(each.op, each.first_bad) for each in find(good).culprits] == [("Other", guilty)]

    apart = find(good, innocent)
    assert (apart.verdict, apart.first_bad, apart.culprits) == ("slower", None, [])
    assert "where they fork" in apart.warnings[0]


def test_a_merge_can_be_the_culprit(repo, find):
    [good] = plant(repo, {})
    repo.git("switch", "--create", "side")
    plant(repo, {"shader": "// A remark.\n"})
    repo.git("switch", "main")
    repo.merge("side", "--no-commit")
    [merge] = plant(repo, {"wrong": True})
    assert (find(good).first_bad, repo.git("rev-parse", "HEAD^2")) == (merge, repo.git("rev-parse", "side"))


def test_edited_checks_and_dropped_cases_hide_nothing(repo, find):
    negated = 'op.hooks.reference = lambda p, inputs: {"y": -inputs["x"]}\n'
    changed = {"wrong": True, "python": negated, "cases": {"renamed": {}}}
    commits = plant(repo, {}, {"cases": {"other": {}}}, changed, {**changed, "steps": SLOW})
    held = find(commits[0])
    assert (held.first_bad, held.verdict, held.culprits[0].changed_checks) == (commits[2], "broken", ["reference"])
    accepted = find(commits[0], accept_checks=True)
    assert (accepted.first_bad, accepted.verdict) == (commits[3], "slower")


def test_ends_that_cannot_be_bisected_are_bad_input(repo):
    repo.commit()
    plant(repo, {}, {})
    for good, bad, message in (("HEAD", "HEAD~1", "older"), ("main", "HEAD", "same")):
        with pytest.raises(InputError, match=message):
            fork_point(Revision.of(good, Path()), Revision.of(bad, Path()))
    assert "HEAD~2:." in farm("bisect", "HEAD~2", "HEAD", expect=2).stderr


def test_an_unclear_step_gets_more_rounds_and_is_never_guessed():
    symptom = Observation("slower", "ok", 4.0, (3.8, 4.2))
    wide, narrow = Observation("unclear", "ok", 1.6, (0.9, 2.9)), Observation("unclear", "ok", 1.01, (0.9, 1.13))
    small = Observation("slower", "ok", 1.2, (1.1, 1.3))
    assert [is_settled(each, None, symptom, 0.05) for each in (wide, narrow, small, symptom)] == [0, 1, 0, 1]
    assert is_settled(small, small, symptom, 0.05) and not is_settled(narrow, None, None, 0.05)
    assert [mark(each, symptom) for each in (wide, narrow, small)] == ["skip", "good", "bad"]


def test_a_comparison_that_stays_unclear_is_given_larger_budgets(repo, remote, child):
    commits = plant(repo, {}, {"shader": "const UNUSED = 1;\n"})
    ends = [Revision.of(commit, Path()) for commit in commits]
    # No number of rounds shows two kernels to be this alike.
    prepared = take_in(Request(settings=Settings(budget_s=0.01, min_effect=1e-6)), sides=ends, child=child)
    found = bisect(remote, *ends, prepared, Listener(), child)
    # A busy machine may settle it by chance.
    assert found.verdict == "faster" or [step.budget_s for step in found.steps[:2]] == pytest.approx([0.01, 0.03])
