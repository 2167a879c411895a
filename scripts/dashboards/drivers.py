from scripts.dashboards.comparison import Comparison, Side
from scripts.dashboards.layout import dashboard
from scripts.dashboards.panels import stat
from scripts.dashboards.styles import words
from scripts.dashboards.variables import RUNTIME, ranked

ORDER = "farm_driver_order"
DEVICE = 'device="$device", backend="$backend"'


def _select(side: Side, metric: str, matchers: str) -> str:
    return f'{metric}{{{DEVICE}, driver="${side}", {matchers}}}'


DRIVERS = Comparison("driver", "op, case, runtime", _select)

DASHBOARD = dashboard(
    "farm-drivers",
    "Drivers",
    "A device's installed driver against the one before: ratios of the latest times. `farm compare` gives verdicts.",
    [
        ranked("device", "Device", ORDER),
        ranked("backend", "Back end", ORDER + '{device="$device"}'),
        ranked("new", "New driver", f"{ORDER}{{{DEVICE}}}", "driver"),
        ranked("base", "Base driver", f'{ORDER}{{{DEVICE}, driver!="$new"}}', "driver"),
        RUNTIME,
    ],
    [
        stat(
            "The new driver is",
            "An address keeps its drivers. Open the dashboard afresh to see one that was installed since.",
            f"max({_select('new', 'farm_adapter_current', '')})",
            style=words(("replaced", "orange"), ("installed", "text")),
        ),
        *DRIVERS.headlines(),
        DRIVERS.cases(),
        DRIVERS.bars("op", "operator"),
        DRIVERS.correctness(width=12),
        DRIVERS.models(),
    ],
)
