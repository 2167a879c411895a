import json
from pathlib import Path

from scripts.dashboards import case, drivers, fleet, models, regressions, runtimes, vendors

DASHBOARDS = {
    module.__name__.rpartition(".")[2]: module.DASHBOARD
    for module in (fleet, vendors, drivers, runtimes, case, models, regressions)
}

if __name__ == "__main__":
    folder = Path(__file__).resolve().parents[2] / "grafana/dashboards"
    for name, dashboard in DASHBOARDS.items():
        (folder / f"{name}.json").write_text(json.dumps(dashboard, indent=2) + "\n", encoding="utf-8")
