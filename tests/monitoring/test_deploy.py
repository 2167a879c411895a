"""Each file in deploy/ against its own checker, as `farm deploy` writes it out."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from farm.cli.app import app
from tests.support.command import farm
from tests.support.deployed import TOOLS, compose_project, kubernetes_objects, unit_command
from tests.support.drivers import ROOT


@pytest.fixture(scope="module")
def deploy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    farm("deploy", folder)
    return folder / "deploy"


def run(*command, **options):
    done = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    return done.returncode, done.stdout


def assert_farm_takes(arguments):
    name, *rest = arguments
    typer.main.get_command(app).commands[name].make_context(name, rest)


def test_alert_rules(deploy):
    code, said = run("promtool", "check", "config", deploy / "prometheus/prometheus.yml")
    assert code == 0, said
    unit_tests = Path(__file__).with_name("alerts_test.yml")
    code, said = run("promtool", "test", "rules", unit_tests, unit_tests.with_name("long_outage_test.yml"))
    assert code == 0, said
    shipped = re.findall(r"- alert: (\w+)", (deploy / "prometheus/alerts.yml").read_text())
    assert set(shipped) == set(re.findall(r"alertname: (\w+)", unit_tests.read_text()))


def test_the_two_prometheus_files_differ_only_in_how_they_reach_the_head(deploy):
    plain, tls = (yaml.safe_load((deploy / f"prometheus/prometheus{end}.yml").read_text()) for end in ("", "-tls"))
    assert {**plain, "scrape_configs": None} == {**tls, "scrape_configs": None}


def test_compose_needs_a_password(deploy):
    code, said = run(TOOLS / "docker-compose", "config", cwd=deploy, env={"PATH": os.environ["PATH"]})
    assert code != 0 and "GRAFANA_PASSWORD" in said


@pytest.mark.parametrize("files", ["compose.yaml", "compose.yaml:compose.tls.yaml"])
def test_compose(deploy, files):
    settings = {"COMPOSE_FILE": files, "RUNTIMES": "dawn firefox", "WORKER_FLAGS": "--runtime dawn --runtime firefox"}
    services = compose_project(deploy, **settings)["services"]
    stages = re.findall(r"^FROM \S+ AS (\w+)", (deploy / "Dockerfile").read_text(), re.MULTILINE)
    for name, service in services.items():
        assert re.search(r":v?\d+\.\d+\.\d+$", service["image"]), f"{name} is not pinned"
        assert all(Path(each["source"]).exists() for each in service["volumes"] if each["type"] == "bind")
        if "build" in service:
            assert service["build"]["target"] in stages
            assert_farm_takes(service["command"])
    for name in ("head", "prometheus", "grafana"):
        assert services[name]["healthcheck"]["test"]
        assert any(each["type"] == "volume" for each in services[name]["volumes"])
    assert "--listen 127.0.0.1" in " ".join(services["head"]["command"])
    assert "--web.listen-address=127.0.0.1:9090" in services["prometheus"]["command"]
    assert services["grafana"]["environment"]["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"
    [provider] = yaml.safe_load((deploy / "../grafana/provisioning/dashboards/farm.yaml").read_text())["providers"]
    assert provider["options"]["path"] in [each["target"] for each in services["grafana"]["volumes"]]
    assert services["grafana"]["environment"]["GF_PLUGINS_PREINSTALL_AUTO_UPDATE"] == "false"

    workers = [service for name, service in services.items() if name.startswith("worker")]
    for worker in workers:
        assert worker["build"]["args"] == {"RUNTIMES": "dawn firefox"}
        assert worker["command"][1].startswith("https://") == ("tls" in files)
        assert worker["command"][-4:] == settings["WORKER_FLAGS"].split()
    assert services["worker-nvidia"]["runtime"] == "nvidia"
    [device] = services["worker-nvidia-cdi"]["deploy"]["resources"]["reservations"]["devices"]
    assert (device["driver"], device["device_ids"]) == ("cdi", ["nvidia.com/gpu=all"])


def test_dockerfile(deploy, tmp_path):
    assert run(TOOLS / "dockerfile-utils", "lint", deploy / "Dockerfile") == (0, "")
    (tmp_path / "Dockerfile").write_text((deploy / "Dockerfile").read_text().replace("WORKDIR", "WORKDIRR"))
    assert run(TOOLS / "dockerfile-utils", "lint", tmp_path / "Dockerfile")[0] != 0


@pytest.mark.parametrize("unit", ["farm-serve.service", "farm-join.service"])
def test_systemd_units(deploy, tmp_path, unit):
    text = (deploy / "systemd" / unit).read_text().replace("/opt/farm/bin", str(Path(sys.executable).parent))
    verdicts = []
    for content in (text, text.replace("RestartSec", "RestartSecs")):
        (tmp_path / unit).write_text(content)
        verdicts.append(run("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / unit))
    assert verdicts[0] == (0, "") and verdicts[1][0] != 0
    assert_farm_takes(unit_command(deploy / "systemd" / unit)[0])
    # Each of these gives the service a /tmp of its own, and so card locks that nobody else sees.
    assert not re.search(r"^(PrivateTmp|DynamicUser)=", text, re.MULTILINE)


def test_kuberay(deploy, tmp_path):
    core, groups = [], []
    for tls in (False, True):
        objects = kubernetes_objects(deploy, tls)
        cluster = objects.pop("RayCluster")["spec"]
        core += [each for each in objects.values() if each not in core]
        groups += [each for each in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]) if each not in groups]
    pods = [
        {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "pod"}, "template": each["template"]}
        for each in groups
    ]
    text = yaml.safe_dump_all([*core, *pods])
    verdicts = []
    for content in (text, yaml.safe_dump(pods[0]).replace("livenessProbe", "livelinessProbe")):
        (tmp_path / "objects.yaml").write_text(content)
        verdicts.append(
            run(Path(sys.executable).with_name("kubernetes-validate"), "--strict", tmp_path / "objects.yaml")
        )
    assert verdicts[0][0] == 0 and verdicts[0][1].count("passed") == len(core) + len(pods), verdicts[0][1]
    assert verdicts[1][0] != 0
    for group in groups:
        assert_farm_takes(group["template"]["spec"]["containers"][0]["args"])


def test_a_kuberay_worker_reserves_every_card_of_its_node(deploy):
    sizes = []
    for group in kubernetes_objects(deploy, tls=False)["RayCluster"]["spec"]["workerGroupSpecs"]:
        pod = group["template"]["spec"]
        sizes.append(pod["nodeSelector"]["nvidia.com/gpu.count"])
        assert pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == sizes[-1]
        assert (group["groupName"], pod["runtimeClassName"]) == (f"nvidia-{sizes[-1]}", "nvidia")
    assert sizes == ["1", "2", "4", "8"]


def test_ci_example(deploy):
    workflow = deploy / "ci/kernel-gate.yml"
    assert run(TOOLS / "actionlint", workflow) == (0, "")


def test_the_written_package_stands_alone(deploy):
    script = "import farm.model.paths as paths; print(paths.shipped('kernels'))"
    assert run(sys.executable, "-c", script, cwd=deploy.parent) == (0, f"{deploy.parent}/farm/data/kernels\n")
    needed = tomllib.loads((deploy.parent / "pyproject.toml").read_text())["project"]["dependencies"]
    assert all(any(each.startswith(start) for each in needed) for start in ("ray==", "wgpu"))


def test_edits_are_not_overwritten_unless_asked(tmp_path):
    edited = tmp_path / "deploy/compose.yaml"
    edited.parent.mkdir()
    edited.write_text("mine")
    assert str(edited) in farm("deploy", tmp_path, expect=2).stderr
    assert edited.read_text() == "mine" and not (tmp_path / "grafana").exists()
    farm("deploy", tmp_path, "--force")
    assert edited.read_text() == (ROOT / "deploy/compose.yaml").read_text()
    (tmp_path / "pyproject.toml").write_text("[project]")
    assert "another project" in farm("deploy", tmp_path, "--force", expect=2).stderr
    assert "cannot be written" in farm("deploy", edited, expect=2).stderr
