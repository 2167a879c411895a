"""Puts the data, the scripts and the styles into one HTML file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from farm.reports.html.content import gather
from farm.store.database import Store

_SCRIPTS = ("tables", "charts", "roofline", "models", "page")


def render_report(store: Store, references: Iterable[str], links: Mapping[str, str] | None = None) -> str:
    """`links` are addresses by their words, for a report that is shown among other pages."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("page.html")
    scripts = "\n".join((Path(__file__).parent / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    return page.render(data=gather(store, references), links=links or {}, scripts=scripts, plotly=get_plotlyjs())
