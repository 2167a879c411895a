"""The PromQL that the dashboards share, and what is done to each query before it is written."""

import re

# The labels that name an adapter, and one case on it.
ADAPTER = "host, card, device, driver, backend, runtime"
SERIES = f"op, case, {ADAPTER}"
ADAPTER_LEGEND = "{{host}} {{device}} {{driver}} {{backend}} {{runtime}}"
INSTALLED = f"and on ({ADAPTER}) (farm_adapter_current == 1)"
RUNTIMES = "farm_runtime_adapters"
CASES_AND_MODELS = '{__name__=~"farm_(case|model)_measured_timestamp_seconds"}'

_SELECTOR = r"farm_(?:case|model|adapter)_\w+(?:\{[^}]*\})?"
_OF_ADAPTERS = re.compile(rf"last_over_time\({_SELECTOR}\[[^]]*\]\)|{_SELECTOR}")
_MATCHED_VARIABLE = re.compile(r'(!=|[=!]~|=)"\$(\w+)"')


def history(series: str, labels: str = ADAPTER) -> str:
    """For a line over time, which ends when its driver is replaced."""
    # Backfilled samples are sparse and have no job or instance label.
    points = f"max by ({labels}) (last_over_time({series}[$__rate_interval]))"
    return f"({points} unless on ({ADAPTER}) (farm_adapter_current == 0))"


def with_runtimes(query: str, *, filtered: bool) -> str:
    """Gives wgpu's series the `runtime` label that they lack, and drops the runtimes that were not chosen."""

    def labelled(selector: re.Match[str]) -> str:
        series = f'label_replace({selector[0]}, "runtime", "wgpu", "runtime", "")'
        # Backfilled history has no list of runtimes, so the latest one is used.
        return f'({series} unless on (runtime) {RUNTIMES}{{runtime!~"$runtime"}} @ end())' if filtered else series

    return _OF_ADAPTERS.sub(labelled, query)


def with_raw_strings(query: str) -> str:
    """Puts each matched variable between backticks. Grafana's own escaping loses a value that has a quote."""

    def raw(match: re.Match[str]) -> str:
        operator, name = match.groups()
        return f"{operator}`${{{name}:{'regex' if '~' in operator else 'raw'}}}`"

    return _MATCHED_VARIABLE.sub(raw, query)
