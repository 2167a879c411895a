"""The choices at the top of a dashboard."""

from collections.abc import Mapping

from scripts.dashboards.panels import SOURCE
from scripts.dashboards.queries import RUNTIMES, with_raw_strings
from scripts.dashboards.styles import Json

# Grafana's codes.
_ON_TIME_RANGE_CHANGE = 2
_UNSORTED, _NATURAL_ORDER = 0, 7


def variable(name: str, title: str, selector: str, label: str | None = None, *, many: bool = False) -> Json:
    """A choice among a label's values. Match it with =~ if `many`, else with =."""
    model = {**_queried(name, title, f"label_values({selector}, {label or name})"), "sort": _NATURAL_ORDER}
    everything = {"multi": True, "includeAll": True, "allValue": ".*", "current": {"text": "All", "value": "$__all"}}
    return {**model, **everything} if many else model


def ranked(name: str, title: str, query: str, label: str | None = None) -> Json:
    """A choice among a label's values, which opens on the one for which `query` is lowest."""
    model = _queried(name, title, f"query_result(sort(min by ({label or name}) ({query})))")
    return {**model, "regex": '/="(.*)"}/', "sort": _UNSORTED}


def choice(name: str, title: str, values: Mapping[str, str]) -> Json:
    """A fixed choice. `values` maps what is shown to what goes into queries; the first is the default."""
    options = [{"text": text, "value": value, "selected": False} for text, value in values.items()]
    options[0]["selected"] = True
    query = ", ".join(f"{text} : {value}" for text, value in values.items())
    return {"type": "custom", "name": name, "label": title, "query": query, "current": options[0], "options": options}


def _queried(name: str, title: str, query: str) -> Json:
    return {
        "type": "query",
        "name": name,
        "label": title,
        "datasource": SOURCE,
        "query": with_raw_strings(query),
        "refresh": _ON_TIME_RANGE_CHANGE,
    }


RUNTIME = variable("runtime", "Runtime", RUNTIMES, many=True)
