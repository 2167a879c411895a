"""Sends a dashboard's queries to Prometheus the way Grafana does."""

import json
import re
import time

from farm.model.paths import shipped

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(shipped("grafana").glob("dashboards/*.json"))}


def filled(query, values):
    """A list is a multi-value variable's choice, which becomes a regular expression."""

    def text(match):
        value = values[match[1]]
        if isinstance(value, list):
            value = "({})".format("|".join(re.sub(r"[\\$^*{}\[\]+?.()|]", r"\\\g<0>", each) for each in value))
        return value.replace("\\", "\\\\").replace('"', '\\"')

    return re.sub(r"\$([A-Za-z_]\w*)", text, query)


def options_of(prometheus, variable, values):
    if variable["type"] == "custom":
        return [option["value"] for option in variable["options"]]
    selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", filled(variable["query"], values)).groups()
    return prometheus.ask(f"label/{label}/values", **{"match[]": selector})


def choose(prometheus, dashboard, *, listed=False, **chosen):
    """A value for each variable: the chosen one, else the first or All. With `listed`, All is spelt out."""
    values = {"__rate_interval": "1m"}
    for variable in dashboard["templating"]["list"]:
        name, options = variable["name"], options_of(prometheus, variable, values)
        assert options, f"variable {name} has no values"
        if variable.get("multi"):
            values[name] = options if listed else variable["allValue"]
        else:
            values[name] = chosen.get(name, options[0])
            assert values[name] in options
    return values


def answer(prometheus, target, values):
    query = filled(target["expr"], values)
    if target.get("instant"):
        return prometheus.query(query)
    found = prometheus.ask("query_range", query=query, start=time.time() - 600, end=time.time(), step=1)["result"]
    return [(series["metric"], float(series["values"][-1][1])) for series in found]


def panel_answers(prometheus, dashboard, title, values):
    [panel] = [panel for panel in dashboard["panels"] if panel["title"] == title]
    return [answer(prometheus, target, values) for target in panel["targets"]]
