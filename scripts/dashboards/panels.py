"""Grafana's standard panels, with the settings that all our dashboards share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scripts.dashboards.styles import PLAIN, Json

SOURCE = {"type": "prometheus", "uid": "farm-prometheus"}
GRID_COLUMNS = 24
_REDUCE = {"calcs": ["lastNotNull"], "fields": "", "values": False}
# Grafana's sanitiser decodes a link, which would let a name's `+` or `&` loose. It leaves alone one that is not UTF-8,
# and the fragment sees to that.
_HISTORY_LINK = {
    "title": "Its history",
    "url": "/d/farm-${__data.fields.page}"
    "?var-op=${__data.fields.op:percentencode}&var-case=${__data.fields.case:percentencode}#%FF",
}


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
        "reduceOptions": _REDUCE,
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
        "reduceOptions": _REDUCE,
        "showUnfilled": True,
        "sizing": "auto",
        "valueMode": "text",
    }
    # Without displayName a lone bar goes unnamed.
    defaults = {"unit": unit, "min": 0, "displayName": "${__series.name}", **style}
    targets = [{**_instant(query), "legendFormat": legend}]
    return _panel("bargauge", title, description, targets, options, defaults, (12, 10))


def lines(
    title: str, description: str, queries: Mapping[str, str], unit: str, width: int = 12, top: float | None = None
) -> Json:
    """A time series panel. `queries` maps each legend to its query. The axis reaches at least to `top`."""
    options = {
        "legend": {"calcs": ["lastNotNull"], "displayMode": "table", "placement": "bottom", "showLegend": True},
        "tooltip": {"mode": "multi", "sort": "desc"},
    }
    # Backfilled history has one point per measurement, which a line alone would not show.
    custom: Json = {"drawStyle": "line", "lineInterpolation": "stepAfter", "showPoints": "always", "pointSize": 3}
    custom |= {"axisSoftMax": top} if top else {}
    targets = [{"expr": query, "legendFormat": legend, "range": True} for legend, query in queries.items()]
    defaults = {"unit": unit, "min": 0, "custom": custom, "color": {"mode": "palette-classic"}}
    return _panel("timeseries", title, description, targets, options, defaults, (width, 10))


def table(
    title: str, description: str, labels: str, columns: Sequence[Column], *, descending: bool = True, width: int = 24
) -> Json:
    """One row per value of `labels`, sorted by the first column. A case's or a model's name links to its history."""
    names = labels.split(", ")
    queries = [f"max by ({labels}) ({column.query})" for column in columns]
    panel = _table(title, description, list(map(_with_page, queries)) if "case" in names else queries, width)
    values = ["Value"] if len(columns) == 1 else [f"Value #{target['refId']}" for target in panel["targets"]]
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
        overrides += [_override("case", {"links": [_HISTORY_LINK]}), _override("page", {"custom.hideFrom.viz": True})]
    panel["fieldConfig"]["overrides"] = overrides
    return panel


def matrix(title: str, description: str, query: str, row: str, column: str, unit: str, style: Json) -> Json:
    panel = _table(title, description, [query], GRID_COLUMNS)
    grouping = {"rowField": row, "columnField": column, "valueField": "Value", "emptyValue": "null"}
    by_column = {"id": "sortBy", "options": {"sort": [{"field": column}]}}
    panel["transformations"] = [by_column, {"id": "groupingToMatrix", "options": grouping}]
    panel["options"]["sortBy"] = [{"displayName": f"{row}\\{column}", "desc": False}]
    coloured: Json = {"unit": unit, "custom.cellOptions": {"type": "color-background"}, **style}
    coloured["mappings"] = [{"type": "special", "options": {"match": "null", "result": {"color": "transparent"}}}]
    panel["fieldConfig"]["overrides"] = [_override("number", coloured, matcher="byType")]
    return panel


def _table(title: str, description: str, queries: Sequence[str], width: int) -> Json:
    targets = [{**_instant(query), "format": "table"} for query in queries]
    options = {"cellHeight": "sm", "frameIndex": 0, "showHeader": True}
    custom = {"align": "auto", "cellOptions": {"type": "auto"}, "filterable": True, "inspect": False}
    return _panel("table", title, description, targets, options, {"custom": custom}, (width, 10))


def _with_page(query: str) -> str:
    """Adds the label that says which dashboard has a row's history."""
    return f'label_replace(label_replace({query}, "page", "case", "", ""), "page", "models", "op", "model")'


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
