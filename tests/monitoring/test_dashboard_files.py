"""What can be checked without a Prometheus. test_dashboards.py runs the queries."""

import copy
import json
import subprocess

import pytest

from scripts.dashboards.__main__ import DASHBOARDS as SOURCES
from tests.support.drivers import ROOT
from tests.support.grafana import DASHBOARDS, DATA_SOURCE

PANEL_TYPES = {"stat": "Stat", "bargauge": "BarGauge", "table": "Table", "timeseries": "TimeSeries"}
PRELUDE = """
import type { AnnotationQuery, Dashboard, GraphFieldConfig, TableFieldOptions } from '@grafana/schema';
// JSON spells an enum by its value, which TypeScript would not accept.
type Plain<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Plain<T[K]> } : T;
// The Prometheus data source's own annotation fields are not in the schema.
type Marks = AnnotationQuery & { expr: string; useValueForTime: boolean; titleFormat: string; textFormat: string };
type Board = Omit<Dashboard, 'annotations'> & { annotations: { list: Marks[] } };
"""


def typescript(dashboard):
    lines = [PRELUDE, f"const board: Plain<Board> = {json.dumps(dashboard)};"]
    for kind, name in PANEL_TYPES.items():
        module = f"@grafana/schema/dist/esm/raw/composable/{kind}/panelcfg/x/{name}PanelCfg_types.gen"
        lines.append(f"import type {{ Options as {name} }} from '{module}';")
    for panel in dashboard["panels"]:
        name = PANEL_TYPES[panel["type"]]
        lines.append(f"const options{panel['id']}: Plain<{name}> = {json.dumps(panel['options'])};")
        if custom := panel["fieldConfig"]["defaults"].get("custom"):
            kind = {"table": "TableFieldOptions", "timeseries": "GraphFieldConfig"}[panel["type"]]
            lines.append(f"const custom{panel['id']}: Plain<{kind}> = {json.dumps(custom)};")
    return "\n".join(lines)


def test_the_json_has_grafanas_types_and_the_check_can_fail(tmp_path):
    broken = {name: copy.deepcopy(DASHBOARDS["fleet"]) for name in ("bad_key", "bad_enum", "bad_type")}
    broken["bad_key"]["panels"][0]["descripton"] = "misspelt"
    broken["bad_enum"]["panels"][0]["options"]["colorMode"] = "loud"
    broken["bad_type"]["panels"][0]["gridPos"]["w"] = "4"
    (tmp_path / "node_modules").symlink_to(ROOT / ".tools/node/node_modules")
    for name, dashboard in (DASHBOARDS | broken).items():
        (tmp_path / f"{name}.ts").write_text(typescript(dashboard))
    flags = [
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "--module",
        "esnext",
        "--moduleResolution",
        "bundler",
        "--lib",
        "es2022",
    ]
    files = [f"{name}.ts" for name in DASHBOARDS | broken]
    said = subprocess.run(
        [ROOT / ".tools/bin/tsc", *flags, *files], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert {line.partition(".ts(")[0] for line in said.splitlines() if "error TS" in line} == broken.keys(), said


def test_the_json_is_what_its_source_writes():
    assert DASHBOARDS == SOURCES, "run python -m scripts.dashboards"
    assert len(DASHBOARDS) == 7


@pytest.mark.parametrize("name", DASHBOARDS)
def test_each_is_linked_and_each_panel_has_a_description_units_and_the_provisioned_source(name):
    dashboard = DASHBOARDS[name]
    assert dashboard["templating"]["list"]
    assert all(dashboard["links"][0]["tags"] == other["tags"] for other in DASHBOARDS.values())
    for panel in dashboard["panels"]:
        fields = panel["fieldConfig"]
        units = [each for override in fields["overrides"] for each in override["properties"] if each["id"] == "unit"]
        assert panel["description"]
        assert "unit" in fields["defaults"] or len(units) == len(panel["targets"])
        assert panel["datasource"] == {"type": DATA_SOURCE["type"], "uid": DATA_SOURCE["uid"]}
