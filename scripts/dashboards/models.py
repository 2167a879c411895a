from scripts.dashboards.parts import (
    ADAPTER,
    CHANGE,
    INSTALLED,
    PLAIN,
    RUNTIME,
    Column,
    bars,
    colours,
    dashboard,
    lines,
    table,
    variable,
)

CHOSEN = '{op="model", case="$model"}'
WHOLE = '{op="model", case="$model", extent="whole"}'
LEGEND = "{{host}} {{device}} {{driver}} {{backend}} {{runtime}}"
HISTORY = f"max by ({ADAPTER}, extent) (last_over_time(farm_model_duration_seconds{CHOSEN}[$__rate_interval]))"

DASHBOARD = dashboard(
    "farm-models",
    "Models",
    "How fast is a model on each adapter? A total is unfused kernel time, as `farm model` gives it.",
    [variable("model", "Model", "farm_model_measured_timestamp_seconds", "case"), RUNTIME],
    [
        bars(
            "Total",
            "On the installed drivers that cover the whole model. Shorter is better.",
            f"sort(max by ({ADAPTER}) (farm_model_duration_seconds{WHOLE}) {INSTALLED})",
            LEGEND,
            "s",
            PLAIN,
        ),
        lines(
            "Total over time",
            "A line that is marked partial leaves some of the model's nodes out.",
            {LEGEND + " ({{extent}})": f"({HISTORY} unless on ({ADAPTER}) (farm_adapter_current == 0))"},
            "s",
        ),
        table(
            "Latest on each adapter",
            "Replaced drivers included. Under 100% of the nodes, the total is of those nodes alone.",
            ADAPTER,
            [
                Column("Total", f"farm_model_duration_seconds{CHOSEN}", "s"),
                Column(
                    "Nodes covered", f"farm_model_covered_ratio{CHOSEN}", "percentunit", colours("red", (1, "green"))
                ),
                Column("Arithmetic", f"farm_model_flops_per_second{CHOSEN}", "flops"),
                Column("Over baseline", f"farm_case_baseline_ratio{CHOSEN}", "suffix:×", CHANGE),
                Column("Age", f"time() - farm_model_measured_timestamp_seconds{CHOSEN}", "dtdurations"),
            ],
            descending=False,
        ),
    ],
    since="now-30d",
)
