from scripts.dashboards.layout import dashboard
from scripts.dashboards.panels import Column, lines, stat, table
from scripts.dashboards.queries import CASES_AND_MODELS, INSTALLED, SERIES
from scripts.dashboards.styles import BAD_IF_ANY, CHANGE
from scripts.dashboards.variables import RUNTIME, variable

CHOSEN = '{op=~"$op", host=~"$host"}'
CONFIRMED = f"farm_case_regression_ratio{CHOSEN}"
CORRECT = f"farm_case_correct{CHOSEN} {INSTALLED}"
TO_BASELINE = f"farm_case_baseline_ratio{CHOSEN} {INSTALLED}"
CASES_TO_BASELINE = f'farm_case_baseline_ratio{{op=~"$op", op!="model", host=~"$host"}} {INSTALLED}'

DASHBOARD = dashboard(
    "farm-regressions",
    "Regressions and wrong results",
    "What needs attention on the installed drivers.",
    [
        variable("op", "Operator", CASES_AND_MODELS, many=True),
        variable("host", "Host", CASES_AND_MODELS, many=True),
        RUNTIME,
    ],
    [
        stat(
            "Wrong outputs",
            "Cases and models whose latest output differs from the reference.",
            f"sum(1 - ({CORRECT}))",
            style=BAD_IF_ANY,
            width=8,
        ),
        stat(
            "Confirmed regressions",
            "Cases that a sweep found slower than their baseline, and slower again when it measured them afresh.",
            f"count({CONFIRMED}) or 0 * count({TO_BASELINE})",
            style={**BAD_IF_ANY, "noValue": "No baselines"},
            width=8,
        ),
        stat(
            "Time over baseline",
            "Geometric mean over the cases that have a baseline. Above 1 is slower.",
            f"exp(avg(ln({CASES_TO_BASELINE})))",
            "suffix:×",
            CHANGE,
            width=8,
        ),
        table(
            "Wrong results",
            "Newest first. `farm repro` bundles one for a bug report.",
            SERIES,
            [
                Column(
                    "Wrong since",
                    f"1000 * farm_case_wrong_since_timestamp_seconds{CHOSEN} {INSTALLED}",
                    "dateTimeFromNow",
                )
            ],
        ),
        table(
            "Confirmed regressions, worst first",
            "Each stays until a sweep finds the speed restored, or a new baseline is accepted.",
            SERIES,
            [Column("Over baseline", CONFIRMED, "suffix:×", CHANGE)],
        ),
        table(
            "Furthest above baseline",
            "The 25 largest ratios of latest time to baseline. These are not verdicts: some are noise.",
            SERIES,
            [Column("Over baseline", f"topk(25, {TO_BASELINE})", "suffix:×", CHANGE)],
        ),
        lines(
            "Open findings over time",
            "How many cases were wrong, and how many had a confirmed regression.",
            {"wrong": f"sum(1 - ({CORRECT}))", "slower": f"count({CONFIRMED}) or (0 * count({CORRECT}))"},
            "none",
            width=24,
        ),
    ],
)
