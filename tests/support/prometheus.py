"""A real Prometheus on loopback, and a reader of what it scrapes."""

import contextlib
import subprocess

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families

from farm.model.paths import shipped
from tests.support.farms import free_port, wait_for


class Prometheus:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self._client = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def ready(self):
        with contextlib.suppress(httpx.TransportError):
            return self._client.get("/-/ready").is_success

    def ask(self, path, **parameters):
        answer = self._client.get(f"/api/v1/{path}", params=parameters).json()
        assert answer["status"] == "success", (answer, parameters)
        return answer["data"]

    def query(self, query, **parameters):
        """The labels and value of each series."""
        found = self.ask("query", query=query, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def alerts(self, name):
        return [each for each in self.ask("alerts")["alerts"] if each["labels"]["alertname"] == name]


@contextlib.contextmanager
def running_prometheus(folder, *targets):
    """With the shipped configuration and rules, but scraping each second. Its data is in `folder`/data."""
    settings = yaml.safe_load((shipped("deploy") / "prometheus/prometheus.yml").read_text())
    settings["global"] = dict.fromkeys(settings["global"], "1s")
    settings["rule_files"] = [str(shipped("deploy") / "prometheus" / name) for name in settings["rule_files"]]
    settings["scrape_configs"][0]["static_configs"] = [{"targets": list(targets)}]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    port = free_port()
    command = [
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--storage.tsdb.retention.time=10y",
    ]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([*command, f"--web.listen-address=127.0.0.1:{port}"], cwd=folder, stderr=log)
    try:
        prometheus = Prometheus(port)
        wait_for(prometheus.ready, explain=(folder / "log").read_text)
        yield prometheus
    finally:
        process.terminate()
        process.wait()


def backfill(folder, openmetrics):
    """Makes these samples the data of a Prometheus that is then started in `folder`."""
    (folder / "history").write_text(openmetrics)
    command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=720h", "history", "data"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def samples_in(text, name, **labels):
    """The samples of an exposition that have this name and these labels."""
    families = text_string_to_metric_families(text)
    return [s for family in families for s in family.samples if s.name == name and labels.items() <= s.labels.items()]
