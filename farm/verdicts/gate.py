"""Which verdicts fail a command."""

from collections.abc import Collection, Sequence

from farm.model.errors import FarmError, InputError
from farm.model.result import FAILED, Status
from farm.verdicts.comparison import VERDICTS, Verdicts

# What `ab` can fail on besides verdicts: a case that A has and B lacks. `missing` would also fail a new operator.
LOST = "lost"


def failing_verdicts(option: Sequence[str] | None, *others: str) -> set[str]:
    """From --fail-on. Whoever minds a slower kernel minds a broken one, so `slower` includes `broken`."""
    names = {name.strip().lower() for value in option or ["slower"] for name in value.split(",")}
    if unknown := names - {*VERDICTS, *others, "none"}:
        raise InputError(f"--fail-on: {min(unknown)!r} is not one of {', '.join([*VERDICTS, *others])} or none")
    return (names - {"none"}) | ({"broken"} if "slower" in names else set())


def fails(verdicts: Verdicts, failing: Collection[str], b_statuses: Collection[Status] = ()) -> bool:
    """Raises if what is gated could not be compared, since a gate must not pass for lack of evidence.

    `b_statuses` are those of an `ab` run's side B. B must be right even where A was not, and a crash takes both down.
    """
    if "broken" in failing and not FAILED.isdisjoint(b_statuses):
        return True
    found = {each.verdict for each in verdicts} | {each.verdict for each in verdicts.changed_adapters}
    if not found.isdisjoint(failing):
        return True
    if "slower" in failing and not any(each.ratio for each in verdicts):
        raise FarmError(
            "nothing was compared for speed: no case has times on both sides that were taken in the same way;"
            " `--fail-on broken` gates on correctness alone"
        )
    if failing and "ok" not in b_statuses and all(each.verdict == "missing" for each in verdicts):
        raise FarmError("nothing was compared: no case has a usable result on both sides")
    return False
