"""Puts the data, the scripts and the styles into one HTML file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from farm.reports.html.content import gather
from farm.store.database import Store


def render_report(store: Store, references: Iterable[str], links: Mapping[str, str] | None = None) -> str:
    """`links` are addresses by their words, for a report that is shown among other pages."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("page.html")
    return page.render(data=gather(store, references), links=links or {}, plotly=get_plotlyjs())
