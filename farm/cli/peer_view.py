"""Shows our kernels beside other libraries'."""

from collections import Counter
from collections.abc import Sequence

from farm.cli.adapter_view import describe_adapter
from farm.cli.result_view import run_document
from farm.cli.table import Table
from farm.cli.terminal import format_time, print_json, say, say_message, show_table
from farm.model.peer import PeerResult
from farm.model.result import Result, headlines
from farm.model.run import Run
from farm.reports.peer_ratios import peer_ratios


def show_peers(run: Run, ours: Sequence[Result], theirs: Sequence[PeerResult], as_json: bool) -> None:
    rows = peer_ratios(ours, theirs)
    if as_json:
        peers = [result.model_dump(mode="json") for result in theirs]
        print_json({**run_document(run, ours), "peers": peers, "standings": [row._asdict() for row in rows]})
        return
    names = tuple(dict.fromkeys(result.peer for result in theirs))
    cells = {(r.op, r.case, r.peer): format_time(r.median_us) or r.status for r in theirs}
    cases = Table("case", "roof", "farm", *names, numeric=("roof", "farm", *names))
    for own in headlines(ours):
        times = [format_time(own.roof_us), format_time(own.median_us) or own.status]
        cases.add(f"{own.op} {own.case}", *times, *(cells[own.op, own.case, n] for n in names))
    numbers = ("cases", "farm / roof", "peer / roof", "peer / farm")
    summary = Table("peer", "op", *numbers, numeric=numbers)
    for row in rows:
        ratios = (f"{ratio:.2f}×" for ratio in (row.ours_over_roof, row.peer_over_roof, row.speedup))
        summary.add(row.peer, row.op, str(row.cases), *ratios)
    say(describe_adapter(ours[0].adapter), "bold")
    for table in (cases, summary):
        show_table(table)
        say()
    notes = Counter((r.peer, (r.reason and f"{r.status}: {r.reason}") or r.caveat) for r in theirs)
    for (peer, note), count in notes.items():
        if note:
            say_message(f"{peer}, {count} of the cases: {note}")
    say(f"Run {run.run}", "bold")
