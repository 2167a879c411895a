from scripts.dashboards.comparison import Comparison, Side
from scripts.dashboards.layout import dashboard
from scripts.dashboards.queries import CASES_AND_MODELS, INSTALLED, RUNTIMES
from scripts.dashboards.variables import ranked, variable


def _under(side: Side) -> str:
    return f'and on (runtime) {RUNTIMES}{{runtime="${side}"}}'


def _select(side: Side, metric: str, matchers: str) -> str:
    series = f'{metric}{{op=~"$op", device=~"$device", {matchers}}}'
    # A card that lacks the new runtime would fill the tables with half rows.
    cards_with_new = f"farm_adapter_current == 1 {_under('new')}"
    return f"({series} {INSTALLED} {_under(side)} and on (card, backend) ({cards_with_new}))"


ON_ONE_CARD = Comparison("runtime", "op, case, host, card, device, driver, backend", _select)

DASHBOARD = dashboard(
    "farm-runtimes",
    "Runtimes",
    "Two runtimes on the same cards and drivers: ratios of the latest times. `farm compare` gives verdicts.",
    [
        ranked("base", "Base runtime", f'0 * {RUNTIMES}{{runtime="wgpu"}} or {RUNTIMES}', "runtime"),
        variable("new", "New runtime", RUNTIMES + '{runtime!="$base"}', "runtime"),
        variable("device", "Device", CASES_AND_MODELS, many=True),
        variable("op", "Operator", CASES_AND_MODELS, many=True),
    ],
    [
        *ON_ONE_CARD.headlines(),
        ON_ONE_CARD.bars("device", "device"),
        ON_ONE_CARD.bars("op", "operator"),
        ON_ONE_CARD.cases(),
        ON_ONE_CARD.correctness(width=24),
        ON_ONE_CARD.models(),
    ],
)
