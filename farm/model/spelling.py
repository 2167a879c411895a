"""Help with names that are nearly right."""

import difflib
from collections.abc import Iterable

# Matching is quadratic in a name's length, and a message that lists every name helps nobody.
_MAX_COMPARED = 80
_MAX_LISTED = 12


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest known one, else a list of them."""
    spellings = {each.casefold()[:_MAX_COMPARED]: each for each in known}
    if nearest := difflib.get_close_matches(name.casefold()[:_MAX_COMPARED], spellings, n=1, cutoff=0.5):
        return f"did you mean {spellings[nearest[0]]!r}?"
    listed = ", ".join(map(repr, list(spellings.values())[:_MAX_LISTED]))
    return f"known: {listed}{', ...' if len(spellings) > _MAX_LISTED else ''}" if spellings else "there are none"
