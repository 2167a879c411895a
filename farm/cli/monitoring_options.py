"""The options of `farm serve` that concern sweeps."""

from typing import Annotated

import typer

Webhook = Annotated[
    str | None,
    typer.Option(
        "--webhook",
        metavar="URL",
        envvar="FARM_WEBHOOK",
        help="Post each sweep's confirmed findings here. Use the variable if the URL is a secret.",
    ),
]
KeepSamplesDays = Annotated[
    float | None,
    typer.Option(
        "--keep-samples-days",
        metavar="DAYS",
        envvar="FARM_KEEP_SAMPLES_DAYS",
        help="Drop raw samples older than this. Summaries and baselines stay. Default: keep everything.",
    ),
]
