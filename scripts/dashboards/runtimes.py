from scripts.dashboards.drivers import MEASURED, RIGHT
from scripts.dashboards.parts import (
    BAD_IF_ANY,
    CHANGE,
    INSTALLED,
    RUNTIMES,
    Column,
    bars,
    dashboard,
    stat,
    table,
    variable,
)

# One case on one card and driver.
PAIR = "op, case, host, card, device, driver, backend"
CHOSEN = 'op=~"$op", device=~"$device"'


def _under(runtime: str, series: str) -> str:
    return f'({series} {INSTALLED} and on (runtime) {RUNTIMES}{{runtime="${runtime}"}})'


def _time(runtime: str) -> str:
    # Matching on `cache` and `timer` keeps apart times that were measured differently.
    return f"max by ({PAIR}, cache, timer) {_under(runtime, f'farm_case_duration_seconds{{{CHOSEN}}}')}"


def _right(runtime: str) -> str:
    outcomes = f'(farm_case_correct{{{CHOSEN}}} or 0 * farm_case_unverified{{{CHOSEN}, status!="skipped"}})'
    return f"min by ({PAIR}) {_under(runtime, outcomes)}"


RATIO = f"{_time('new')} / {_time('base')}"

DASHBOARD = dashboard(
    "farm-runtimes",
    "Runtimes",
    "Two runtimes on the same cards and drivers: ratios of the latest times. `farm compare` gives verdicts.",
    [
        variable("base", "Base runtime", RUNTIMES, "runtime"),
        variable("new", "New runtime", RUNTIMES + '{runtime!="$base"}', "runtime"),
        variable("device", "Device", MEASURED, many=True),
        variable("op", "Operator", "farm_case_measured_timestamp_seconds", many=True),
    ],
    [
        stat(
            "Time, new over base",
            "Geometric mean over the cases that both runtimes have timed. Above 1 the new runtime is slower.",
            f"exp(avg(ln({RATIO})))",
            "suffix:×",
            CHANGE,
            width=8,
        ),
        stat(
            "Cases compared",
            "Cases that both runtimes have timed in the same way, on one card and driver.",
            f"count({RATIO})",
            width=8,
        ),
        stat(
            "Broken under the new runtime",
            "Cases that are right under the base runtime, and wrong or failed under the new one.",
            f"sum({_right('new')} < bool {_right('base')})",
            style=BAD_IF_ANY,
            width=8,
        ),
        *(
            bars(
                f"By {title}",
                f"New time over base time, as a geometric mean over each {title}'s cases.",
                f"sort_desc(exp(avg by ({label}) (ln({RATIO}))))",
                f"{{{{{label}}}}}",
                "suffix:×",
                CHANGE,
            )
            for title, label in (("device", "device"), ("operator", "op"))
        ),
        table(
            "Each case's change, worst first",
            "Latest times under each runtime.",
            PAIR,
            [
                Column("New over base", RATIO, "suffix:×", CHANGE),
                Column("Base", _time("base"), "s"),
                Column("New", _time("new"), "s"),
            ],
        ),
        table(
            "Correctness",
            "Whether each case's latest output was right under each runtime, with the new runtime's faults first.",
            PAIR,
            [Column("New", _right("new"), "none", RIGHT), Column("Base", _right("base"), "none", RIGHT)],
            descending=False,
        ),
    ],
)
