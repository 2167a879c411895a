from scripts.dashboards.layout import dashboard
from scripts.dashboards.panels import Column, lines, stat, table
from scripts.dashboards.queries import ADAPTER, INSTALLED, SERIES
from scripts.dashboards.styles import BAD_IF_ANY, colours, words
from scripts.dashboards.variables import RUNTIME, variable

HOST = '{host=~"$host"}'
FAILURES = f'farm_case_unverified{{host=~"$host", status!="skipped"}} {INSTALLED}'
VERIFIED = f"farm_case_correct{HOST} {INSTALLED}"
RIGHT_CASES = f'farm_case_correct{{host=~"$host", op!="model"}} {INSTALLED}'
MEASURED = f"(farm_case_measured_timestamp_seconds{HOST} or farm_model_measured_timestamp_seconds{HOST}) {INSTALLED}"
ALL_CASES = "scalar(count(count by (op, case) (farm_case_measured_timestamp_seconds)))"

DASHBOARD = dashboard(
    "farm-fleet",
    "Fleet",
    "Is the farm healthy, and are its numbers complete and fresh?",
    [variable("host", "Host", "farm_adapter_current", many=True), RUNTIME],
    [
        stat("Adapters up", "Adapters whose machine is connected to the head.", f"sum(farm_adapter_up{HOST})"),
        stat(
            "Adapters offline",
            "Adapters whose machine has lost contact with the head.",
            f"sum(1 - farm_adapter_up{HOST})",
            style=BAD_IF_ANY,
        ),
        stat(
            "Quarantined",
            "Adapters that kept failing. They get no work until a probe succeeds.",
            f"sum(farm_adapter_quarantined{HOST})",
            style=BAD_IF_ANY,
        ),
        stat("Jobs queued", "Jobs that queued and running runs have left, on all hosts.", "sum(farm_queue_jobs)"),
        stat(
            "Wrong outputs",
            "Cases and models whose latest output is wrong, on installed drivers.",
            f"sum(1 - ({VERIFIED}))",
            style=BAD_IF_ANY,
        ),
        stat(
            "Failed cases",
            "Cases and models whose latest attempt ended in an error, a timeout or a crash, on installed drivers.",
            f"count({FAILURES}) or 0 * count({VERIFIED})",
            style=BAD_IF_ANY,
        ),
        table(
            "Health and coverage",
            "Each installed adapter. Coverage is the share of all known cases that it has verified as right.",
            ADAPTER,
            [
                Column("State", f"farm_adapter_up{HOST}", "none", words(("offline", "red"), ("up", "green"))),
                Column(
                    "Quarantined", f"farm_adapter_quarantined{HOST}", "none", words(("no", "green"), ("yes", "red"))
                ),
                Column(
                    "Coverage",
                    f"sum by ({ADAPTER}) ({RIGHT_CASES}) / {ALL_CASES}",
                    "percentunit",
                    colours("orange", (1, "green")),
                ),
                Column("Oldest result", f"time() - ({MEASURED})", "dtdurations"),
            ],
            descending=False,
        ),
        table(
            "Recent sweeps",
            "Each schedule's latest sweep and latest success. `farm schedule list` says why one failed.",
            "schedule",
            [
                Column("Last ended", "1000 * farm_schedule_last_end_timestamp_seconds", "dateTimeFromNow"),
                Column("Took", "farm_schedule_last_duration_seconds", "s"),
                Column("Last success", "1000 * farm_schedule_last_success_timestamp_seconds", "dateTimeFromNow"),
                Column("Running", "farm_schedule_running", "none", words(("no", "text"), ("yes", "blue"))),
                Column("Paused", "farm_schedule_paused", "none", words(("no", "text"), ("yes", "orange"))),
                Column("Succeeded", 'farm_schedule_sweeps_total{outcome="succeeded"}', "none"),
                Column("Failed", 'farm_schedule_sweeps_total{outcome="failed"}', "none", BAD_IF_ANY),
            ],
        ),
        table(
            "Failures and skips",
            "Cases and models whose latest attempt gave no output to check. `farm show` has each reason.",
            f"status, {SERIES}",
            [
                Column(
                    "Age",
                    f"farm_case_unverified{HOST} * on ({SERIES}) group_left () (time() - ({MEASURED}))",
                    "dtdurations",
                )
            ],
            descending=False,
        ),
        lines(
            "Jobs by status",
            "Jobs finished per minute on all hosts, experiments included.",
            {"{{status}}": "60 * sum by (status) (rate(farm_jobs_total[$__rate_interval]))"},
            "opm",
        ),
        lines(
            "Queue",
            "Jobs that queued and running runs have left, on all hosts.",
            {"jobs": "max(max_over_time(farm_queue_jobs[$__rate_interval]))"},
            "none",
        ),
    ],
)
