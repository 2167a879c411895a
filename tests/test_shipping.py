"""Each way by which files leave a checkout takes all that must ship, and none of the secrets that lie among them."""

import io
import os
import shutil
import socketserver
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from tests.support.drivers import ROOT
from tests.support.effort import when_thorough

DATA = ("kernels/", "cases/", "grafana/", "deploy/")
PROJECT = {"pyproject.toml", "README.md", "LICENSE", "NOTICE"}
STRAY_NAMES = ("token", ".env", "serve.env", "id_ed25519", "key.pem", "account.json", "secrets.yaml", "notes.txt")
STRAY_FOLDERS = (".", "deploy", "deploy/tls", "deploy/kuberay", "deploy/prometheus", "grafana", "grafana/dashboards")
STRAY_FOLDERS += ("grafana/provisioning/datasources", "cases", "cases/Slice", "kernels", "kernels/_lib/builtin")
STRAYS = [f"{folder}/{name}" for folder in STRAY_FOLDERS for name in STRAY_NAMES]
STRAYS += [
    "farm/token",
    "farm/head/.env",
    "deploy/mine.py",
    "grafana/mine.py",
    "kernels/mine.py",
    "cases/Slice/mine.py",
]


def run(*command, cwd, **env):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def git_files(folder, *which):
    return set(run("git", "ls-files", "-z", *which, cwd=folder).split("\0")) - {""}


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def plant(folder):
    for name in STRAYS:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("secret")


def as_installed(names):
    return {f"farm/data/{name}" if name.startswith(DATA) else name for name in names}


@pytest.fixture(scope="module")
def sources():
    """Those not yet committed too."""
    return {name for name in git_files(ROOT, "--cached", "--others", "--exclude-standard") if (ROOT / name).exists()}


@pytest.fixture(scope="module")
def must_ship(sources):
    return {name for name in sources if name.startswith(("farm/", *DATA))}


@pytest.fixture(scope="module")
def littered(sources, tmp_path_factory):
    """A copy with no .git and no .gitignore at its top, as an image is built from."""
    folder = tmp_path_factory.mktemp("littered")
    for name in sources - {".gitignore"}:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    plant(folder)
    return folder


@pytest.fixture(scope="module")
def checkout(littered, tmp_path_factory):
    folder = shutil.copytree(littered, tmp_path_factory.mktemp("checkout") / "farm")
    shutil.copy(ROOT / ".gitignore", folder)
    run("git", "init", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def written(littered, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    run(sys.executable, "-B", "-m", "farm", "deploy", folder, cwd=littered, PYTHONPATH=str(littered))
    return folder


def built(source, output):
    """The names in the wheel and in the sdist, each built straight from the source, without their metadata."""
    run("uv", "build", "--wheel", "--sdist", "--out-dir", output, cwd=source)
    with zipfile.ZipFile(next(output.glob("*.whl"))) as wheel, tarfile.open(next(output.glob("*.tar.gz"))) as sdist:
        in_wheel = {name for name in wheel.namelist() if ".dist-info/" not in name}
        return in_wheel, {name.partition("/")[2] for name in sdist.getnames()} - {"PKG-INFO", ".gitignore"}


def uploaded(source, socket_path):
    """What Compose sends to a Docker engine. The engine is stood in for by a socket that only keeps the upload."""
    upload = io.BytesIO()

    class Engine(BaseHTTPRequestHandler):
        def do_POST(self):
            while size := int(self.rfile.readline(), 16):
                upload.write(self.rfile.read(size))
                self.rfile.readline()
            self.do_GET()

        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{}")

        do_HEAD = do_GET

    with socketserver.UnixStreamServer(str(socket_path), Engine) as engine:
        threading.Thread(target=engine.serve_forever, args=[0.01], daemon=True).start()
        env = {"DOCKER_HOST": f"unix://{socket_path}", "DOCKER_BUILDKIT": "0", "GRAFANA_PASSWORD": "chosen"}
        command = [ROOT / ".tools/bin/docker-compose", "--env-file", os.devnull, "build", "head"]
        try:
            run(*command, cwd=source / "deploy", DOCKER_CONFIG=str(socket_path.parent), **env)
        finally:
            engine.shutdown()
    upload.seek(0)
    with tarfile.open(fileobj=upload) as context:
        return {member.name for member in context if member.isfile()} - {".dockerignore"}


def build_context(source, scratch):
    """What BuildKit takes. It needs an engine, so Docker's older builder applies its list, with the same matcher."""
    source = shutil.copytree(source, scratch / "source")
    assert uploaded(source, scratch / "older") == {"deploy/Dockerfile"}
    # Unlike BuildKit, that builder looks only into the folders that a pattern spells out.
    folders = "".join(f"!{path.relative_to(source)}/nothing\n" for path in source.rglob("*") if path.is_dir())
    (source / ".dockerignore").write_text((source / "deploy/Dockerfile.dockerignore").read_text() + folders)
    return uploaded(source, scratch / "engine")


@pytest.mark.parametrize("source", ["littered", when_thorough("checkout")])
def test_the_wheel_and_the_sdist(source, request, must_ship, tmp_path):
    wheel, sdist = built(request.getfixturevalue(source), tmp_path)
    assert wheel == as_installed(must_ship)
    assert sdist == must_ship | PROJECT


def test_the_images_build_context(littered, must_ship, tmp_path):
    assert build_context(littered, tmp_path) == must_ship | PROJECT


def test_git(checkout, sources):
    assert git_files(checkout, "--others", "--exclude-standard") == sources


def test_what_farm_deploy_writes_and_what_is_made_of_that(written, must_ship, tmp_path):
    package = as_installed(must_ship) | {"pyproject.toml"}
    deployed = {name for name in must_ship if name.startswith(("deploy/", "grafana/"))}
    assert files_in(written) == package | deployed | {".dockerignore"}
    for name in ("token", "deploy/token", "deploy/.env", "deploy/tls/key.pem"):
        Path(written, name).parent.mkdir(exist_ok=True)
        Path(written, name).write_text("secret")
    assert build_context(written, tmp_path) == package | deployed
    assert built(written, tmp_path) == (package - {"pyproject.toml"}, package)
    run("git", "init", cwd=written)
    assert git_files(written, "--others", "--exclude-standard", "deploy", "grafana") == deployed
