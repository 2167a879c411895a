"""Grafana's standard panels and variables, with the settings that all our dashboards share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Json = dict[str, Any]

SOURCE = {"type": "prometheus", "uid": "farm-prometheus"}
GRID_COLUMNS = 24
REDUCE = {"calcs": ["lastNotNull"], "fields": "", "values": False}

# The labels that name an adapter, and one case on it.
ADAPTER = "host, card, device, driver, backend, runtime"
SERIES = f"op, case, {ADAPTER}"
INSTALLED = f"and on ({ADAPTER}) (farm_adapter_current == 1)"
RUNTIMES = "farm_runtime_adapters"

_SELECTOR = r"farm_(?:case|model|adapter)_\w+(?:\{[^}]*\})?"
_OF_ADAPTERS = re.compile(rf"last_over_time\({_SELECTOR}\[[^]]*\]\)|{_SELECTOR}")


def colours(first: str, *steps: tuple[float, str]) -> Json:
    listed = [{"color": colour, "value": value} for value, colour in ((None, first), *steps)]
    return {"color": {"mode": "thresholds"}, "thresholds": {"mode": "absolute", "steps": listed}}


def words(zero: tuple[str, str], one: tuple[str, str]) -> Json:
    """Shows 0 and 1 as a word in a colour."""
    options = {str(value): {"text": text, "color": colour} for value, (text, colour) in enumerate((zero, one))}
    return {"mappings": [{"type": "value", "options": options}]}


PLAIN = colours("text")
BAD_IF_ANY = colours("green", (1, "red"))
# 5% is the smallest change that `farm compare` reports by default.
CHANGE = {**colours("green", (0.95, "text"), (1.05, "red")), "decimals": 2}
ROOF = colours("red", (0.25, "orange"), (0.5, "yellow"), (0.8, "green"))


class Column(NamedTuple):
    title: str
    query: str
    unit: str
    style: Json = PLAIN


def stat(title: str, description: str, query: str, unit: str = "none", style: Json = PLAIN, width: int = 4) -> Json:
    options = {
        "colorMode": "value",
        "graphMode": "none",
        "justifyMode": "auto",
        "orientation": "auto",
        "percentChangeColorMode": "standard",
        "reduceOptions": REDUCE,
        "showPercentChange": False,
        "textMode": "value",
        "wideLayout": True,
    }
    return _panel("stat", title, description, [_instant(query)], options, {"unit": unit, **style}, (width, 4))


def bars(title: str, description: str, query: str, legend: str, unit: str, style: Json) -> Json:
    options = {
        "displayMode": "basic",
        "legend": {"calcs": [], "displayMode": "list", "placement": "bottom", "showLegend": False},
        "maxVizHeight": 60,
        "minVizHeight": 16,
        "minVizWidth": 8,
        "namePlacement": "auto",
        "orientation": "horizontal",
        "reduceOptions": REDUCE,
        "showUnfilled": True,
        "sizing": "auto",
        "valueMode": "text",
    }
    # Without displayName a lone bar goes unnamed.
    defaults = {"unit": unit, "min": 0, "displayName": "${__series.name}", **style}
    targets = [{**_instant(query), "legendFormat": legend}]
    return _panel("bargauge", title, description, targets, options, defaults, (12, 10))


def lines(title: str, description: str, queries: Mapping[str, str], unit: str, width: int = 12) -> Json:
    """A time series panel. `queries` maps each legend to its query."""
    options = {
        "legend": {"calcs": ["lastNotNull"], "displayMode": "table", "placement": "bottom", "showLegend": True},
        "tooltip": {"mode": "multi", "sort": "desc"},
    }
    # Backfilled history has one point per measurement, which a line alone would not show.
    custom = {"drawStyle": "line", "lineInterpolation": "stepAfter", "showPoints": "always", "pointSize": 3}
    targets = [{"expr": query, "legendFormat": legend, "range": True} for legend, query in queries.items()]
    defaults = {"unit": unit, "min": 0, "custom": custom, "color": {"mode": "palette-classic"}}
    return _panel("timeseries", title, description, targets, options, defaults, (width, 10))


def table(
    title: str, description: str, labels: str, columns: Sequence[Column], *, descending: bool = True, width: int = 24
) -> Json:
    """One row per value of `labels`, sorted by the first column."""
    panel = _table(title, description, [f"max by ({labels}) ({column.query})" for column in columns], width)
    values = ["Value"] if len(columns) == 1 else [f"Value #{target['refId']}" for target in panel["targets"]]
    names = labels.split(", ")
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate([*names, *values])},
        "renameByName": {value: column.title for value, column in zip(values, columns, strict=True)},
    }
    panel["transformations"] = [{"id": "merge", "options": {}}, {"id": "organize", "options": layout}]
    panel["options"]["sortBy"] = [{"displayName": columns[0].title, "desc": descending}]
    coloured = {"custom.cellOptions": {"type": "color-text"}}
    overrides = [_override(column.title, {"unit": column.unit, **coloured, **column.style}) for column in columns]
    if "case" in names:
        url = "/d/farm-case?var-op=${__data.fields.op:percentencode}&var-case=${__data.fields.case:percentencode}"
        overrides.append(_override("case", {"links": [{"title": "This case's history", "url": url}]}))
    panel["fieldConfig"]["overrides"] = overrides
    return panel


def matrix(title: str, description: str, query: str, row: str, column: str, unit: str, style: Json) -> Json:
    panel = _table(title, description, [query], GRID_COLUMNS)
    grouping = {"rowField": row, "columnField": column, "valueField": "Value", "emptyValue": "null"}
    panel["transformations"] = [{"id": "groupingToMatrix", "options": grouping}]
    coloured = {"unit": unit, "custom.cellOptions": {"type": "color-background"}, **style}
    panel["fieldConfig"]["overrides"] = [_override("number", coloured, matcher="byType")]
    return panel


def variable(name: str, title: str, selector: str, label: str | None = None, *, many: bool = False) -> Json:
    """A choice among a label's values. Match it with =~ if `many`, else with =."""
    model = {
        "type": "query",
        "name": name,
        "label": title,
        "datasource": SOURCE,
        "query": f"label_values({selector}, {label or name})",
        "refresh": 2,
        "sort": 7,
    }
    everything = {"multi": True, "includeAll": True, "allValue": ".*", "current": {"text": "All", "value": "$__all"}}
    return {**model, **everything} if many else model


RUNTIME = variable("runtime", "Runtime", RUNTIMES, many=True)


def choice(name: str, title: str, values: Mapping[str, str]) -> Json:
    """A fixed choice. `values` maps what is shown to what goes into queries; the first is the default."""
    options = [{"text": text, "value": value, "selected": False} for text, value in values.items()]
    options[0]["selected"] = True
    query = ", ".join(f"{text} : {value}" for text, value in values.items())
    return {"type": "custom", "name": name, "label": title, "query": query, "current": options[0], "options": options}


def dashboard(
    uid: str,
    title: str,
    description: str,
    variables: Sequence[Json],
    panels: Sequence[Json],
    annotations: Sequence[Json] = (),
    since: str = "now-7d",
) -> Json:

    def with_runtimes(query: Json) -> Json:
        return {**query, "expr": _with_runtimes(query["expr"], filtered=RUNTIME in variables)}

    panels = [{**panel, "targets": list(map(with_runtimes, panel["targets"]))} for panel in panels]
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
        "annotations": {"list": list(map(with_runtimes, annotations))},
        "panels": _laid_out(panels),
    }


def _with_runtimes(query: str, *, filtered: bool) -> str:
    """Gives wgpu's series the `runtime` label that they lack, and drops the runtimes that were not chosen."""

    def labelled(selector: re.Match[str]) -> str:
        series = f'label_replace({selector[0]}, "runtime", "wgpu", "runtime", "")'
        # Backfilled history has no list of runtimes, so the latest one is used.
        return f'({series} unless on (runtime) {RUNTIMES}{{runtime!~"$runtime"}} @ end())' if filtered else series

    return _OF_ADAPTERS.sub(labelled, query)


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


def _table(title: str, description: str, queries: Sequence[str], width: int) -> Json:
    targets = [{**_instant(query), "format": "table"} for query in queries]
    options = {"cellHeight": "sm", "frameIndex": 0, "showHeader": True}
    custom = {"align": "auto", "cellOptions": {"type": "auto"}, "filterable": True, "inspect": False}
    return _panel("table", title, description, targets, options, {"custom": custom}, (width, 10))


def _instant(query: str) -> Json:
    return {"expr": query, "instant": True, "range": False}


def _override(field: str, properties: Json, matcher: str = "byName") -> Json:
    listed = [{"id": name, "value": value} for name, value in properties.items()]
    return {"matcher": {"id": matcher, "options": field}, "properties": listed}


def _panel(
    kind: str,
    title: str,
    description: str,
    targets: Sequence[Json],
    options: Json,
    defaults: Json,
    size: tuple[int, int],
) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": description,
        "datasource": SOURCE,
        "gridPos": {"w": size[0], "h": size[1]},
        "targets": [{"refId": chr(ord("A") + index), **target} for index, target in enumerate(targets)],
        "options": options,
        "fieldConfig": {"defaults": defaults, "overrides": []},
    }
