"""The bisect command."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options as o
from farm.cli.comparing import AbBudget, MinEffect
from farm.cli.farms import interruptible, listening, using
from farm.model.defaults import AB_BUDGET_S

if TYPE_CHECKING:
    from collections.abc import Iterator

    from farm.engine.revisions import Revision
    from farm.verdicts.bisection import Bisection, Culprit

app = typer.Typer()

_LISTED_SUSPECTS = 20


@app.command()
def bisect(
    good: Annotated[str, typer.Argument(metavar="GOOD", help="A git revision at which the kernels were good.")],
    bad: Annotated[str, typer.Argument(metavar="BAD", help="A later one, at which they are slower or wrong.")],
    paths: o.Paths = None,
    kernels: Annotated[
        Path, typer.Option(metavar="DIR", help="One operator's folder or a folder of them, in the repository.")
    ] = Path(),
    suite: o.Suite = None,
    op: o.Ops = None,
    case: o.Cases = None,
    adapter: o.Adapters = None,
    runtimes: o.Runtimes = None,
    budget: AbBudget = AB_BUDGET_S,
    timeout: o.Timeout = None,
    accept_checks: Annotated[
        bool, typer.Option("--accept-checks", help="Hold each commit to its own checks, and not to GOOD's.")
    ] = False,
    min_effect: MinEffect = None,
    title: o.Title = None,
    tags: o.Tags = None,
    address: o.Address = None,
    token_file: o.TokenFile = None,
    as_json: o.Json = False,
) -> None:
    """Find the commit that made a case slower or wrong.

    The work tree is not touched.
    """
    from farm.cli.terminal import print_json, say, warn
    from farm.client import bisecting
    from farm.engine.git import short
    from farm.engine.revisions import Revision
    from farm.model.names import short_names
    from farm.workers.child import Child

    ends = Revision.of(good, kernels), Revision.of(bad, kernels)
    bisecting.fork_point(*ends)
    title = title or f"bisect {short(ends[0].commit)}..{short(ends[1].commit)}"
    settings = {"budget_s": budget, "timeout_s": timeout, "min_effect": min_effect, "accept_checks": accept_checks}
    request = o.request_of(paths, suite, op, case, adapter, None, title, tags, runtimes=runtimes, **settings).for_ab()
    with interruptible(), Child() as child:
        prepared = o.read_files(request, sides=ends, child=child)
        with using(address, token_file, needs_queue=True) as farm, listening() as listener:
            found = bisecting.bisect(farm, *ends, prepared, listener, child)
            names = short_names(result.adapter for step in found.steps[:1] for result in farm.results(step.run))
    warn(found.warnings)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        for line in _account(found, *ends, names):
            say(line)
    raise typer.Exit(found.verdict in ("slower", "broken"))


def _account(found: "Bisection", good: "Revision", bad: "Revision", names: dict[str, str]) -> "Iterator[str]":
    from farm.engine.git import short

    if not found.culprits:
        yield f"No commit is named: {_without_culprit(found, good.name, bad.name)}."
    for (first_bad, suspects), culprits in groupby(found.culprits, lambda each: (each.first_bad, each.suspects)):
        if first_bad:
            place = "the first bad commit" if first_bad == found.first_bad else "another bad commit"
            yield f"{first_bad} is {place}: {good.repository.subject(first_bad)}"
        else:
            yield f"No single commit can be named. The suspects are {len(suspects)}:"
            yield from (f"  {short(each)} {good.repository.subject(each)}" for each in suspects[:_LISTED_SUSPECTS])
            if suspects[_LISTED_SUSPECTS:]:
                yield f"  and so on, up to {short(suspects[-1])}"
        for each in culprits:
            adapter = names.get(each.adapter, each.adapter)
            yield f"  {each.verdict}: {each.op} {each.case} on {adapter}: {_evidence(each)}"


def _without_culprit(found: "Bisection", good: str, bad: str) -> str:
    if found.verdict in ("slower", "broken"):
        return f"{bad} is worse than {good}, but no commit since they fork is known to have caused it"
    if found.verdict == "unclear":
        return f"{bad} is not clearly worse than {good}; a larger --budget may settle it"
    return f"{bad} is not worse than {good} in any case that was compared"


def _evidence(culprit: "Culprit") -> str:
    parts = [culprit.reason] if culprit.reason else []
    if culprit.ratio and culprit.interval:
        low, high = culprit.interval
        kind = "paired, " if culprit.paired else ""
        parts.insert(0, f"{culprit.ratio:.2f} times the time ({kind}{low:.2f}–{high:.2f})")
    if culprit.changed_checks:
        parts.append(f"checks changed: {', '.join(culprit.changed_checks)}")
    return "; ".join(parts)
