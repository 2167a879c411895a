"""The deploy files as their tools read them, and their command lines run without an engine, a cluster or systemd."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import yaml

from tests.support.drivers import ROOT
from tests.support.farms import Daemon

TOOLS = ROOT / ".tools/bin"
_OWN_PATH = re.compile(r"(?<![\w/.])/(?=etc/|run/|var/|host-tmp/|prometheus\b)")


def compose_project(deploy, **settings):
    command = [TOOLS / "docker-compose", "--profile", "*", "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], "GRAFANA_PASSWORD": "chosen", **settings}
    return json.loads(subprocess.run(command, cwd=deploy, env=env, stdout=subprocess.PIPE, check=True).stdout)


def kubernetes_objects(deploy, tls):
    """By kind, as `kubectl apply` sends them with -k or with -f."""
    folder = deploy / "kuberay"
    text = (
        subprocess.check_output([TOOLS / "kustomize", "build", folder]) if tls else (folder / "farm.yaml").read_text()
    )
    return {each["kind"]: each for each in yaml.safe_load_all(text)}


def unit_command(unit):
    """The arguments and variables of a unit, with the example in its comments as its environment file."""
    text = unit.read_text()
    env = dict(each.split("=") for each in re.search(r"^Environment=(.*)", text, re.MULTILINE)[1].split())
    env |= dict(re.findall(r"^#   (\w+)=(.*)", text, re.MULTILINE))
    line = re.search(r"^ExecStart=\S+ (.*)", text, re.MULTILINE)[1]
    return shlex.split(re.sub(r"\$\{?(\w+)\}?", lambda found: env[found[1]], line)), env


class Container:
    """A folder that stands for its file system, on a host of `namespaces.network`, with `names` in /etc/hosts."""

    def __init__(self, root, host, names):
        self.root = root
        root.mkdir(parents=True)
        (root / "hosts").write_text(
            "".join(f"{ip} {name}\n" for name, ip in {"localhost": "127.0.0.1", **names}.items())
        )
        with_hosts = 'mount --bind "$0" /etc/hosts && exec "$@"'
        self.prefix = [*host.prefix, "unshare", "--mount", "sh", "-c", with_hosts, str(root / "hosts")]

    def moved(self, text):
        """With its absolute paths inside the folder."""
        return _OWN_PATH.sub(f"{self.root}/", text)

    def place(self, target):
        path = Path(self.moved(target))
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def mount(self, source, target):
        source.mkdir(parents=True, exist_ok=True)
        self.place(target).symlink_to(source)

    def farm(self, arguments, env):
        ready = "Serving at" if arguments[0] == "serve" else "joined http"
        env = {name: self.moved(value) for name, value in env.items()}
        return Daemon(self.place("/var/lib/farm"), list(map(self.moved, arguments)), ready, env, self.prefix)

    def run(self, *command, **env):
        done = subprocess.run([*self.prefix, *command], env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
