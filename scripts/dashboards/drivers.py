from scripts.dashboards.parts import (
    BAD_IF_ANY,
    CHANGE,
    RUNTIME,
    Column,
    bars,
    colours,
    dashboard,
    stat,
    table,
    variable,
    words,
)

MEASURED = "farm_adapter_first_measured_timestamp_seconds"
DEVICE = 'device="$device", backend="$backend"'


def _log_time(driver: str) -> str:
    # Matching on `runtime`, `cache` and `timer` keeps apart times that were measured differently.
    return f'avg by (op, case, runtime, cache, timer) (ln(farm_case_duration_seconds{{{DEVICE}, driver="${driver}"}}))'


def _right(driver: str) -> str:
    correct = f'farm_case_correct{{{DEVICE}, driver="${driver}"}}'
    failed = f'0 * farm_case_unverified{{{DEVICE}, driver="${driver}", status!="skipped"}}'
    return f"min by (op, case, runtime) ({correct} or {failed})"


LOG_RATIO = f"{_log_time('new')} - {_log_time('base')}"
RATIO = f"exp({LOG_RATIO})"
RIGHT = words(("wrong or failed", "red"), ("right", "green"))

DASHBOARD = dashboard(
    "farm-drivers",
    "Drivers",
    "For a device with results from two drivers: ratios of the latest times. `farm compare` gives verdicts.",
    [
        variable("device", "Device", MEASURED),
        variable("backend", "Back end", MEASURED + '{device="$device"}'),
        variable("base", "Base driver", f"{MEASURED}{{{DEVICE}}}", "driver"),
        variable("new", "New driver", f'{MEASURED}{{{DEVICE}, driver!="$base"}}', "driver"),
        RUNTIME,
    ],
    [
        stat(
            "Time, new over base",
            "Geometric mean over the cases that both drivers have timed. Above 1 the new driver is slower.",
            f"exp(avg({LOG_RATIO}))",
            "suffix:×",
            CHANGE,
            width=6,
        ),
        stat("Worst case", "The largest ratio of new time to base time.", f"max({RATIO})", "suffix:×", CHANGE, width=6),
        stat("Cases compared", "Cases that both drivers have timed in the same way.", f"count({RATIO})", width=6),
        stat(
            "Broken by the new driver",
            "Cases that are right on the base driver, and wrong or failed on the new one. They have no ratio.",
            f"sum({_right('new')} < bool {_right('base')})",
            style=BAD_IF_ANY,
            width=6,
        ),
        table(
            "Each case's change, worst first",
            "Latest times under each driver. Cards of the same device are merged by geometric mean.",
            "op, case, runtime",
            [
                Column("New over base", RATIO, "suffix:×", CHANGE),
                Column("Base", f"exp({_log_time('base')})", "s"),
                Column("New", f"exp({_log_time('new')})", "s"),
                Column(
                    "Noise",
                    f'farm_case_noise_ratio{{{DEVICE}, driver="$new"}}',
                    "percentunit",
                    colours("text", (0.05, "orange")),
                ),
            ],
        ),
        bars(
            "By operator",
            "New time over base time, as a geometric mean over each operator's cases.",
            f"sort_desc(exp(avg by (op) ({LOG_RATIO})))",
            "{{op}}",
            "suffix:×",
            CHANGE,
        ),
        table(
            "Correctness",
            "Whether each case's latest output was right under each driver, with the new driver's faults first.",
            "op, case, runtime",
            [Column("New", _right("new"), "none", RIGHT), Column("Base", _right("base"), "none", RIGHT)],
            descending=False,
            width=12,
        ),
    ],
)
