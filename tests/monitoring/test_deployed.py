"""The deploy files' own command lines, settings and checks, against a real head in a network of its own."""

import contextlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.deployed import Container, compose_project, kubernetes_objects, unit_command
from tests.support.drivers import ROOT, mesa26
from tests.support.effort import thorough, when_thorough
from tests.support.farms import running, wait_for
from tests.support.namespaces import network
from tests.support.served import certificate

TLS = {"COMPOSE_FILE": "compose.yaml:compose.tls.yaml"}
NAME = "farm.example.org"


@pytest.fixture
def hosts():
    with network(2) as made:
        yield made


@pytest.fixture
def deploy(tmp_path):
    return shutil.copytree(ROOT / "deploy", tmp_path / "deploy")


def adapters_seen_by(container, **env):
    return json.loads(container.run(sys.executable, "-m", "farm", "adapters", "--json", **env))


def issue_certificate(folder, name, file_names):
    folder.mkdir()
    issuer = certificate(folder, "issuer")
    for file, file_name in zip([*certificate(folder, name, issuer), issuer[0]], file_names, strict=True):
        file.rename(folder / file_name)


def container_of(project, name, host, scratch):
    service = project["services"][name]
    names = dict(each.split("=") for each in service["extra_hosts"])
    container = Container(scratch / name, host, {**names, NAME: host.ip})
    for volume in service["volumes"]:
        source = scratch / "volumes" / volume["source"] if volume["type"] == "volume" else Path(volume["source"])
        if source.is_relative_to(scratch):
            container.mount(source, volume["target"])
    for config in service.get("configs", ()):
        container.place(config["target"]).write_text(project["configs"][config["source"]]["content"])
    return container


@contextlib.contextmanager
def prometheus_in(container, arguments):
    """It scrapes each second, and is otherwise as the files say."""
    for file in container.place("/etc/prometheus").glob("prometheus*.yml"):
        file.write_text(re.sub(r"\d+s$", "1s", container.moved(file.read_text()), flags=re.MULTILINE))
    with subprocess.Popen([*container.prefix, "prometheus", *map(container.moved, arguments)]) as process:
        try:
            yield
        finally:
            process.terminate()


def gate_settings(container, authority, scratch):
    """What the workflow's step gives its later ones."""
    [job] = yaml.safe_load((ROOT / "deploy/ci/kernel-gate.yml").read_text())["jobs"].values()
    [step] = [each for each in job["steps"] if "AUTHORITY" in each.get("env", {})]
    exports = scratch / "exports"
    container.run("bash", "-ec", step["run"], AUTHORITY=authority, RUNNER_TEMP=str(scratch), GITHUB_ENV=str(exports))
    return dict(line.split("=", 1) for line in exports.read_text().splitlines())


@pytest.mark.parametrize("settings", [TLS, when_thorough({**TLS, "FARM_TLS_NAME": NAME}), when_thorough({})])
def test_compose(deploy, hosts, tmp_path, settings):
    issue_certificate(deploy / "tls", NAME, ["certificate.pem", "key.pem", "authority.crt"])
    host, other_host = hosts
    project = compose_project(deploy, FARM_LISTEN=host.ip, WORKER_FLAGS="--name lab", **settings)
    services = project["services"]
    head, worker, prometheus = (container_of(project, n, host, tmp_path) for n in ("head", "worker-mesa", "prometheus"))
    with (
        running(head.farm(services["head"]["command"], services["head"]["environment"])),
        prometheus_in(prometheus, services["prometheus"]["command"]),
        running(worker.farm(services["worker-mesa"]["command"], services["worker-mesa"]["environment"])),
    ):
        head.run(sys.executable, *services["head"]["healthcheck"]["test"][2:])
        query = [*prometheus.prefix, "promtool", "query", "instant", "http://127.0.0.1:9090", "farm_adapter_up == 1"]
        wait_for(lambda: 'host="lab"' in subprocess.run(query, capture_output=True, text=True).stdout)

        runner = Container(tmp_path / "runner", other_host, {NAME: host.ip})
        env = {"FARM_ADDRESS": host.ip, "FARM_TOKEN_FILE": head.moved("/var/lib/farm/token")}
        if settings:
            env |= gate_settings(runner, head.place("/var/lib/farm/tls/authority.crt").read_text(), tmp_path)
            env["FARM_ADDRESS"] = f"https://{settings.get('FARM_TLS_NAME', host.ip)}:8470"
        assert {each["host"] for each in adapters_seen_by(runner, **env)} == {"lab"}


def pod_of(group, objects, host, head_ip, scratch):
    """Its container, and the `farm` command in it."""
    pod = group["template"]["spec"]
    [spec] = pod["containers"]
    container = Container(scratch / spec["name"], host, {objects["Service"]["metadata"]["name"]: head_ip})
    secrets = {volume["name"]: volume["secret"] for volume in pod["volumes"] if "secret" in volume}
    for mount in spec["volumeMounts"]:
        if secret := secrets.get(mount["name"]):
            for file in (scratch / secret["secretName"]).glob("*"):
                if "items" not in secret or {"key": file.name, "path": file.name} in secret["items"]:
                    shutil.copy(file, container.place(f"{mount['mountPath']}/{file.name}"))
    fields = {"status.podIP": host.ip, "spec.nodeName": "node"}
    env = {each["name"]: fields[each["valueFrom"]["fieldRef"]["fieldPath"]] for each in spec["env"]}
    env |= objects["ConfigMap"]["data"] if "envFrom" in spec else {}
    arguments = [re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], each) for each in spec["args"]]
    return container, container.farm(arguments, env)


@thorough
@pytest.mark.parametrize("tls", [False, True])
def test_kuberay(deploy, hosts, tmp_path, tls):
    (tmp_path / "farm-token").mkdir()
    (tmp_path / "farm-token/token").write_text("0123456789abcdef")
    if tls:
        issue_certificate(tmp_path / "farm-tls", "farm", ["tls.crt", "tls.key", "ca.crt"])
    objects = kubernetes_objects(deploy, tls)
    cluster, head_ip = objects["RayCluster"]["spec"], hosts[0].ip
    head_pod, head = pod_of(cluster["headGroupSpec"], objects, hosts[0], head_ip, tmp_path)
    worker_pod, worker = pod_of(cluster["workerGroupSpecs"][-1], objects, hosts[1], head_ip, tmp_path)
    with running(head), running(worker):
        for probe in ("readinessProbe", "livenessProbe"):
            asked = cluster["headGroupSpec"]["template"]["spec"]["containers"][0][probe]["httpGet"]
            url = f"{asked.get('scheme', 'HTTP').lower()}://{head_ip}:{asked['port']}{asked['path']}"
            # Kubernetes does not check the certificate either.
            worker_pod.run(sys.executable, "-c", f"import httpx; httpx.get({url!r}, verify=False).raise_for_status()")
        assert {each["host"] for each in adapters_seen_by(head_pod, FARM_HOME=str(head.home))} == {"node"}


@thorough
def test_systemd_with_https_and_every_runtime(deploy, hosts, tmp_path):
    head_machine, worker_machine = (Container(tmp_path / host.ip, host, {}) for host in hosts)
    for unit in (deploy / "systemd").iterdir():
        unit.write_text(re.sub(r"127\.0\.0\.1|192\.0\.2\.10", hosts[0].ip, unit.read_text()))
    # Mesa 22 is too old for Dawn.
    driver = {"VK_DRIVER_FILES": str(mesa26())}
    arguments, env = unit_command(deploy / "systemd/farm-serve.service")
    with running(head_machine.farm(arguments, env | driver)) as head:
        for file in ("token", "tls/authority.crt"):
            shutil.copy(head.home / file, worker_machine.place(f"/etc/farm/{Path(file).name}"))
        arguments, env = unit_command(deploy / "systemd/farm-join.service")
        with running(worker_machine.farm([*arguments, "--name", "lab"], env | driver)):
            adapters = adapters_seen_by(head_machine, FARM_HOME=str(head.home))
    assert {each["runtime"] for each in adapters if each["host"] == "lab"} == {"wgpu", "dawn", "chromium", "firefox"}
    assert {each["runtime"] for each in adapters if each["host"] != "lab"} == {"wgpu", "dawn"}
