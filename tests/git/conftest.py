import os
from pathlib import Path

import pytest

from farm.client.remote import connect
from farm.engine.intake import take_in
from farm.workers.child import Child
from tests.support.farms import running_head
from tests.support.repositories import Repo


@pytest.fixture(scope="package")
def head(tmp_path_factory):
    with running_head(tmp_path_factory.mktemp("head")) as started:
        yield started


@pytest.fixture
def remote(head):
    with connect(head.address, head.token_file) as farm:
        yield farm


@pytest.fixture(scope="package")
def child():
    with Child() as started:
        yield started


@pytest.fixture
def take(child):
    """`take_in`, without the time that a new child takes to start."""

    def in_the_current_folder(request, **how):
        child.call(os.chdir, Path.cwd(), timeout_s=120)
        return take_in(request, child=child, **how)

    return in_the_current_folder


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An empty repository, which is the current folder."""
    made = Repo(tmp_path / "repo")
    monkeypatch.chdir(made.root)
    return made
