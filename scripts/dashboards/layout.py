"""A whole dashboard, from its variables and panels."""

from collections.abc import Sequence

from scripts.dashboards.panels import GRID_COLUMNS
from scripts.dashboards.queries import with_raw_strings, with_runtimes
from scripts.dashboards.styles import Json
from scripts.dashboards.variables import RUNTIME


def dashboard(
    uid: str,
    title: str,
    description: str,
    variables: Sequence[Json],
    panels: Sequence[Json],
    annotations: Sequence[Json] = (),
    since: str = "now-7d",
) -> Json:
    def finished(query: Json) -> Json:
        return {**query, "expr": with_raw_strings(with_runtimes(query["expr"], filtered=RUNTIME in variables))}

    panels = [{**panel, "targets": list(map(finished, panel["targets"]))} for panel in panels]
    link = {
        "type": "dashboards",
        "title": "Farm",
        "tags": ["farm"],
        "asDropdown": False,
        "icon": "dashboard",
        "includeVars": False,
        "keepTime": True,
        "targetBlank": False,
        "tooltip": "",
    }
    return {
        "uid": uid,
        "title": title,
        "description": description,
        "tags": ["farm"],
        "schemaVersion": 42,
        "editable": False,
        "graphTooltip": 1,
        "refresh": "1m",
        "time": {"from": since, "to": "now"},
        "links": [link],
        "templating": {"list": list(variables)},
        "annotations": {"list": list(map(finished, annotations))},
        "panels": _laid_out(panels),
    }


def _laid_out(panels: Sequence[Json]) -> list[Json]:
    placed = []
    x = y = bottom = 0
    for number, panel in enumerate(panels, 1):
        size = panel["gridPos"]
        if x + size["w"] > GRID_COLUMNS:
            x, y = 0, bottom
        placed.append({"id": number, **panel, "gridPos": {**size, "x": x, "y": y}})
        x, bottom = x + size["w"], max(bottom, y + size["h"])
    return placed
