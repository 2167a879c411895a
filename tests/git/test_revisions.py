"""`REV:PATH` gives what was committed, and says so in every message."""

import shutil

import pytest

import farm as api
from farm.engine.revisions import read_side
from farm.model.errors import InputError
from farm.model.request import Request
from farm.ops.source import Source
from tests.support.copy_kernels import write_copy
from tests.support.effort import thorough
from tests.support.repositories import Repo, append


@pytest.fixture
def read(take):
    return lambda a, b=None: take(Request(), sides=(read_side(a), read_side(b or a)))


def files(prepared, side=1):
    return Source.from_blob(prepared.blobs[prepared.submission.jobs[0].candidates[side].source_hash]).files


def with_library(kernels):
    write_copy(kernels, "Copy")
    (kernels / "_lib").mkdir()
    (kernels / "_lib/mine.py").write_text("SIZE = 1\n")
    append(kernels / "Copy/op.py", "from .._lib.mine import SIZE\n")


@pytest.mark.parametrize(
    ("place", "cwd", "side"),
    [
        ("kernels", ".", "HEAD:kernels"),
        ("kernels", ".", "main^{/Fix: it}:kernels/Copy/"),
        ("kernels", "docs", "HEAD:kernels"),
        ("kernels", "docs", "HEAD:../kernels/Copy"),
        ("docs/kernels", "docs", "HEAD:kernels"),
        (".", ".", "HEAD:."),
        (".", "docs", "HEAD:"),
        (".", ".", "-dash:Copy"),
        ("kernels", "..", "HEAD:./repo/kernels"),
    ],
)
def test_a_revision_is_read_whatever_became_of_its_folder(repo, read, monkeypatch, place, cwd, side):
    with_library(repo.root / place)
    (repo.root / ".gitattributes").write_text("*.wgsl export-ignore\n*.py text eol=crlf\n")
    commit = repo.commit("Fix: it")
    repo.git("update-ref", "refs/tags/-dash", commit)
    expected = files(read(repo.root / place))
    for folder in ("Copy", "_lib"):
        shutil.rmtree(repo.root / place / folder)
    (repo.root / cwd).mkdir(exist_ok=True)
    monkeypatch.chdir(repo.root / cwd)
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    prepared = read(side)
    assert files(prepared) == expected
    assert (prepared.submission.commit, prepared.submission.dirty) == (commit, False)
    assert "farm-revision" not in prepared.submission.model_dump_json()


def test_a_root_can_be_an_operator_and_a_folder_can_have_a_colon(tmp_path, read, monkeypatch):
    repo = Repo(tmp_path / "Copy")
    write_copy(tmp_path, "Copy")
    repo.commit()
    write_copy(repo.root / "HEAD:k", "Copy", steps=7)
    monkeypatch.chdir(repo.root)
    prepared = read("HEAD:.", "HEAD:k")
    assert ["7u; step" in files(prepared, side)["Copy/copy.wgsl"] for side in (0, 1)] == [False, True]


def test_links_and_submodules_are_followed_within_the_commit(repo, read, tmp_path):
    library = Repo(tmp_path / "library")
    (library.root / "mine.py").write_text("SIZE = 1\n")
    library.commit()
    write_copy(repo.root / "v2", "Copy")
    (repo.root / "v2/Copy/copy.wgsl").rename(repo.root / "shared.wgsl")
    (repo.root / "v2/Copy/copy.wgsl").symlink_to("../../shared.wgsl")
    append(repo.root / "v2/Copy/op.py", "from .._lib.mine import SIZE\n")
    (repo.root / "v2/loop").symlink_to("loop")
    (repo.root / "current").symlink_to("v2")
    repo.git("submodule", "add", library.root, "v2/_lib")
    repo.commit()
    expected = files(read("current"))
    for changed in ("shared.wgsl", "v2/_lib/mine.py"):
        append(repo.root / changed, "\n\n")
    prepared = read("HEAD:current")
    assert files(prepared) == expected and "_lib/mine.py" in expected
    assert "HEAD:v2/loop is a link that leads in a circle, so it is left out" in prepared.warnings

    repo.git("submodule", "deinit", "--force", "v2/_lib")
    for side in ("HEAD:v2", "HEAD:current", "HEAD:v2/Copy"):
        with pytest.raises(InputError, match=r"HEAD:v2/_lib needs the commit \w+ of the submodule"):
            read(side)


def test_a_file_from_outside_the_commit_is_refused(repo, read, tmp_path):
    write_copy(repo.root, "Copy")
    (repo.root / "Copy/copy.wgsl").rename(tmp_path / "outside.wgsl")
    (repo.root / "Copy/copy.wgsl").symlink_to(tmp_path / "outside.wgsl")
    repo.commit()
    with pytest.raises(InputError, match=r"^HEAD:Copy/copy\.wgsl is a link that leads out of the repository"):
        read("HEAD:Copy")


def test_mistakes_name_the_revision(repo, read, capsys):
    repo.commit()
    write_copy(repo.root / "k", "Copy")
    repo.commit()
    (repo.root / "k/Copy/op.py").write_text("import warnings\nwarnings.warn('old')\nraise ValueError('no')\n")
    repo.commit()
    for side, message in {
        "HEAD:k": r"^HEAD:k/Copy/op\.py:3: ValueError: no",
        "HEAD~2:k": "^HEAD~2:k: the commit has no such folder",
        "HEAD:k/Copy/op.py": "no such folder",
        "nonesuch:k": "'nonesuch' names no commit",
        "--all:k": "'--all' names no commit",
        "HEAD~1..HEAD:k": "names no commit",
        "HEAD:../elsewhere": "not a git repository",
    }.items():
        with pytest.raises(InputError, match=message):
            read("HEAD~1:k", side)
    assert "HEAD:k/Copy/op.py:2: UserWarning" in capsys.readouterr().err


def test_lost_cases_are_those_that_only_a_has(repo, read):
    for name in ("Dropped", "Gone", "Bare", "Redefined"):
        write_copy(repo.root, name, cases={"one": {}, "two": {}})
    repo.commit()
    write_copy(repo.root, "Dropped", cases={"one": {}, "new": {}})
    write_copy(repo.root, "Redefined", cases={"one": {}, "two": {"needs_f16": True}})
    write_copy(repo.root, "New")
    shutil.rmtree(repo.root / "Gone")
    (repo.root / "Bare/bench.json").unlink()
    lost = [("Bare", "one"), ("Bare", "two"), ("Dropped", "two"), ("Gone", "one"), ("Gone", "two")]
    assert read("HEAD:.", ".").lost == lost


@thorough
def test_python_compares_revisions_and_a_worker_names_them(repo, head):
    write_copy(repo.root / "k", "Copy")
    repo.commit()
    append(repo.root / "k/Copy/copy.wgsl", "not wgsl\n")
    commit = repo.commit()
    where = {"address": head.address, "token_file": head.token_file}
    [comparison] = api.ab("HEAD~1:k", "main:k/Copy", budget=0.01, **where)
    assert comparison.verdict == "broken" and "main:k/Copy/copy.wgsl:" in comparison.reason
    assert api.load(**where).commit == commit
