"""Shows what `farm tune` has found."""

from collections.abc import Sequence

from farm.cli.adapter_view import format_tunables
from farm.cli.table import Table
from farm.cli.terminal import format_time, say, say_message, show_table
from farm.model.names import short_names
from farm.model.result import FAILED, Result, Trial


def show_winners(winners: Sequence[Sequence[Result]], fresh: Sequence[Result]) -> None:
    names = short_names(each.adapter for results in (*winners, fresh) for each in results)
    numbers = ("time", "of roof", "tried")
    table = Table("case", "adapter", *numbers, numeric=numbers, notes="winner", section="adapter")
    for winner in (each for per_case in winners for each in per_case):
        choice = [winner.variant, format_tunables(winner.tunables), "(searched)" if winner.search else ""]
        table.add(
            f"{winner.op} {winner.case}",
            names[winner.adapter.id],
            format_time(winner.median_us),
            f"{winner.roof_share:.0%}" if winner.roof_share else "",
            str(sum(trial.status != "skipped" for trial in winner.trials)),
            notes=[" ".join(filter(None, choice))],
        )
    show_table(table)
    for result in fresh:
        failures: list[Trial | Result] = [trial for trial in result.trials if trial.status in FAILED]
        for each in failures or ([result] if result.status != "ok" else []):
            name = " ".join(filter(None, [result.op, result.case, each.variant, format_tunables(each.tunables)]))
            say_message(f"{each.status}: {name} on {names[result.adapter.id]}: {each.reason}", "red")
    say(f"{len(fresh)} tuned now; the rest were already stored.")
