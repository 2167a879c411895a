"""Puts the data, the scripts and the styles into one HTML file."""

from collections.abc import Iterable
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from farm.reports.html.content import gather
from farm.store.database import Store


def render_report(store: Store, references: Iterable[str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return templates.get_template("page.html").render(data=gather(store, references), plotly=get_plotlyjs())
