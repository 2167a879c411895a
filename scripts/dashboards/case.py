from scripts.dashboards.layout import dashboard
from scripts.dashboards.panels import SOURCE, Column, lines, table
from scripts.dashboards.queries import ADAPTER, ADAPTER_LEGEND, history
from scripts.dashboards.styles import CHANGE, OUTPUT, ROOF
from scripts.dashboards.variables import RUNTIME, variable

CHOSEN = '{op="$op", case="$case", host=~"$host", device=~"$device"}'
LINEAGE = "card, vendor, backend, runtime"
FIRST = 'farm_adapter_first_measured_timestamp_seconds{host=~"$host", device=~"$device"}'


def _history(metric: str, labels: str = ADAPTER) -> str:
    return history(f"farm_case_{metric}{CHOSEN}", labels)


DRIVER_CHANGES = {
    "name": "Driver changes",
    "datasource": SOURCE,
    "enable": True,
    "iconColor": "purple",
    "expr": f"1000 * ({FIRST} > on ({LINEAGE}) group_left () min by ({LINEAGE}) ({FIRST}))",
    "useValueForTime": True,
    "titleFormat": "New driver on {{host}}",
    "textFormat": "{{device}}: {{driver}}",
}

DASHBOARD = dashboard(
    "farm-case",
    "One case",
    "One case over time on every adapter, against the roof. Purple lines mark a card's first result with a new driver.",
    [
        variable("op", "Operator", "farm_case_measured_timestamp_seconds"),
        variable("case", "Case", 'farm_case_measured_timestamp_seconds{op="$op"}'),
        variable("host", "Host", 'farm_case_measured_timestamp_seconds{op="$op", case="$case"}', many=True),
        variable("device", "Device", 'farm_case_measured_timestamp_seconds{op="$op", case="$case"}', many=True),
        RUNTIME,
    ],
    [
        lines(
            "Time against the roof",
            "The median time, and the roof: a plain copy or plain arithmetic, whichever is longer."
            " A gap means no verified time.",
            {
                ADAPTER_LEGEND + " ({{cache}})": _history("duration_seconds", f"{ADAPTER}, cache"),
                "roof: " + ADAPTER_LEGEND: f"{_history('duration_seconds')} * {_history('roof_ratio')}",
            },
            "s",
            width=24,
        ),
        lines(
            "Share of the roof",
            "The roof's time over the case's. At 100% the kernel is at the hardware's limit.",
            {ADAPTER_LEGEND: _history("roof_ratio")},
            "percentunit",
            width=8,
            top=1,
        ),
        lines(
            "Bandwidth",
            "Bytes by the case's own formula, over its time.",
            {ADAPTER_LEGEND: _history("bandwidth_bytes_per_second")},
            "Bps",
            width=8,
        ),
        lines(
            "Arithmetic",
            "Floating-point operations each second, for a case that states any.",
            {ADAPTER_LEGEND: _history("flops_per_second")},
            "flops",
            width=8,
        ),
        table(
            "Latest on each adapter",
            "Replaced drivers included. Noise is the spread between rounds, relative to the time.",
            ADAPTER,
            [
                Column("Median", f"farm_case_duration_seconds{CHOSEN}", "s"),
                Column("Share of roof", f"farm_case_roof_ratio{CHOSEN}", "percentunit", ROOF),
                Column("Bandwidth", f"farm_case_bandwidth_bytes_per_second{CHOSEN}", "Bps"),
                Column("Arithmetic", f"farm_case_flops_per_second{CHOSEN}", "flops"),
                Column("Over baseline", f"farm_case_baseline_ratio{CHOSEN}", "suffix:×", CHANGE),
                Column("Noise", f"farm_case_noise_ratio{CHOSEN}", "percentunit"),
                Column("Output", f"farm_case_correct{CHOSEN}", "none", OUTPUT),
                Column("Age", f"time() - farm_case_measured_timestamp_seconds{CHOSEN}", "dtdurations"),
            ],
            descending=False,
        ),
    ],
    [DRIVER_CHANGES],
    since="now-30d",
)
