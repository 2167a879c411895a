from scripts.dashboards.layout import dashboard
from scripts.dashboards.panels import Column, bars, lines, table
from scripts.dashboards.queries import ADAPTER, ADAPTER_LEGEND, INSTALLED, history
from scripts.dashboards.styles import CHANGE, OUTPUT, PLAIN, colours
from scripts.dashboards.variables import RUNTIME, variable

CHOSEN = '{op="model", case="$case"}'
WHOLE = '{op="model", case="$case", extent="whole"}'
PARTIAL = '{op="model", case="$case", extent="partial"}'
HISTORY = history(f"farm_model_duration_seconds{CHOSEN}", f"{ADAPTER}, extent")

DASHBOARD = dashboard(
    "farm-models",
    "Models",
    "How fast is a model on each adapter? A total is unfused kernel time, as `farm model` gives it.",
    [variable("case", "Model", "farm_model_measured_timestamp_seconds"), RUNTIME],
    [
        bars(
            "Total",
            "On the installed drivers that cover the whole model. Shorter is better.",
            f"sort(max by ({ADAPTER}) (farm_model_duration_seconds{WHOLE}) {INSTALLED})",
            ADAPTER_LEGEND,
            "s",
            PLAIN,
        ),
        lines(
            "Total over time",
            "A line that is marked partial leaves some of the model's nodes out.",
            {ADAPTER_LEGEND + " ({{extent}})": HISTORY},
            "s",
        ),
        table(
            "Latest on each adapter",
            "Replaced drivers included. A partial total is of the covered nodes alone.",
            ADAPTER,
            [
                Column("Total", f"farm_model_duration_seconds{WHOLE}", "s"),
                Column("Partial total", f"farm_model_duration_seconds{PARTIAL}", "s"),
                Column(
                    "Nodes covered", f"farm_model_covered_ratio{CHOSEN}", "percentunit", colours("red", (1, "green"))
                ),
                Column("Arithmetic", f"farm_model_flops_per_second{CHOSEN}", "flops"),
                Column("Over baseline", f"farm_case_baseline_ratio{CHOSEN}", "suffix:×", CHANGE),
                Column("Output", f"farm_case_correct{CHOSEN}", "none", OUTPUT),
                Column("Age", f"time() - farm_model_measured_timestamp_seconds{CHOSEN}", "dtdurations"),
            ],
            descending=False,
        ),
    ],
    since="now-30d",
)
