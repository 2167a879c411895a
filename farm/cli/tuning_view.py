"""Shows what `farm tune` has found."""

from collections.abc import Sequence

from farm.cli.result_view import format_tunables
from farm.cli.terminal import format_time, out, printable, table
from farm.model.result import FAILED, Result, Trial


def show_winners(winners: Sequence[Sequence[Result]], fresh: Sequence[Result]) -> None:
    numbers = ("time", "of roof", "tried")
    listing = table("op", "case", "adapter", *numbers, "winner", numeric=numbers)
    for winner in (each for per_case in winners for each in per_case):
        listing.add_row(
            *map(printable, (winner.op, winner.case, winner.adapter.id)),
            format_time(winner.median_us),
            f"{winner.roof_share:.0%}" if winner.roof_share else "",
            str(sum(trial.status != "skipped" for trial in winner.trials)),
            f"{winner.variant} {format_tunables(winner.tunables)}" + " (searched)" * bool(winner.search),
        )
    out.print(listing)
    for result in fresh:
        failures: list[Trial | Result] = [trial for trial in result.trials if trial.status in FAILED]
        for each in failures or ([result] if result.status != "ok" else []):
            name = f"{result.op} {result.case} {each.variant} {format_tunables(each.tunables)}"
            out.print(printable(f"{each.status}: {name}: {each.reason}"), style="red", soft_wrap=True)
    out.print(f"{len(fresh)} tuned now; the rest were already stored.")
