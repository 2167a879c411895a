"""Opens the dashboards with Grafana's own front-end code, which grafana_frontend/ runs in Node."""

import contextlib
import json
import subprocess
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import yaml

from farm.model.paths import shipped

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(shipped("grafana").glob("dashboards/*.json"))}
[DATA_SOURCE] = yaml.safe_load((shipped("grafana") / "provisioning/datasources/farm.yaml").read_text())["datasources"]


class Page:
    """What an opened dashboard shows. A cell is its text, and then its colour in brackets unless it is plain."""

    def __init__(self, name, answer):
        self.name = name
        self.chosen = {name: variable["value"] for name, variable in answer["variables"].items()}
        self.options = {name: variable["options"] for name, variable in answer["variables"].items()}
        self.panels = {panel["title"]: panel for panel in answer["panels"]}
        self.marks = answer["marks"]

    def stat(self, title):
        [[cell]] = self.panels[title]["rows"]
        return cell

    def records(self, title):
        """A table's rows, each by the names of its columns."""
        header, *rows = self.panels[title]["rows"] or [[]]
        return [dict(zip(header, row, strict=True)) for row in rows]


@dataclass(frozen=True)
class Grafana:
    process: subprocess.Popen
    prometheus_url: str
    # What the browser's clock says, if it has been stopped.
    moment: datetime | None = None

    def at(self, moment):
        return replace(self, moment=moment)

    def open(self, name, **variables):
        """A variable that is not given takes its default."""
        search = urlencode({f"var-{key}": value for key, value in variables.items()}, doseq=True)
        return self.follow(f"/d/{DASHBOARDS[name]['uid']}?{search}")

    def follow(self, link):
        address = urlsplit(link)
        [name] = [name for name, dashboard in DASHBOARDS.items() if address.path == f"/d/{dashboard['uid']}"]
        now = round(1000 * (self.moment or datetime.now(UTC)).timestamp())
        source = DATA_SOURCE | {"url": self.prometheus_url}
        request = {"dashboard": DASHBOARDS[name], "search": address.query, "source": source, "now": now}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return Page(name, answer)


@contextlib.contextmanager
def running_grafana(prometheus):
    command = ["node", Path(__file__).with_name("grafana_frontend") / "main.js"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield Grafana(process, prometheus.url)
        finally:
            process.kill()
