"""The colours and words that values are shown in."""

from typing import Any

Json = dict[str, Any]


def colours(first: str, *steps: tuple[float, str]) -> Json:
    """`first` is the colour from 0 up to the first step."""
    # Grafana gives "No data" the colour of the lowest step, so that one is plain.
    listed = [{"color": colour, "value": value} for value, colour in ((None, "text"), (0, first), *steps)]
    return {"color": {"mode": "thresholds"}, "thresholds": {"mode": "absolute", "steps": listed}}


def words(zero: tuple[str, str], one: tuple[str, str]) -> Json:
    """Shows 0 and 1 as a word in a colour."""
    options = {str(value): {"text": text, "color": colour} for value, (text, colour) in enumerate((zero, one))}
    return {**PLAIN, "mappings": [{"type": "value", "options": options}]}


PLAIN = colours("text")
BAD_IF_ANY = colours("green", (1, "red"))
# For a count whose zero does not mean that all is well.
RED_IF_ANY = colours("text", (1, "red"))
# 5% is the smallest change that `farm compare` reports by default.
CHANGE = {**colours("green", (0.95, "text"), (1.05, "red")), "decimals": 2}
# Without a fixed scale the longest bar is full, however far from the roof it is.
ROOF = {**colours("red", (0.25, "orange"), (0.5, "yellow"), (0.8, "green")), "min": 0, "max": 1}
OUTPUT = words(("wrong", "red"), ("right", "green"))
