"""Puts the data, the scripts and the styles into one HTML file."""

import base64
import gzip
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from farm.reports.html.content import Json, gather
from farm.store.database import Store

_FOLDER = Path(__file__).parent
# Each after those that it imports.
_MODULES = (
    *("data", "elements", "view", "search", "filter", "table", "plot"),
    *("listings", "heatmap", "charts", "models", "case", "page"),
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render_report(store: Store, references: Iterable[str], links: Mapping[str, str] | None = None) -> str:
    """`links` are addresses by their words, for a report that is shown among other pages."""
    data = gather(store, references)
    # Samples and histories are most of the data, and are needed only once a case is opened.
    details = gzip.compress(json.dumps(data.pop("details"), separators=(",", ":")).encode(), compresslevel=6)
    return _TEMPLATES.get_template("page.html").render(
        data={**data, **{name: _by_column(data[name]) for name in ("results", "sensitivities", "cliffs")}},
        details=base64.b64encode(details).decode(),
        links=links or {},
        script=_script(),
        plotly=get_plotlyjs(),
    )


def _by_column(rows: Sequence[Json]) -> Json:
    """A third of the size of the rows: each field's distinct values, and which of them each row has."""
    columns = {}
    for field in dict.fromkeys(field for row in rows for field in row):
        places: dict[object, int] = {}
        picks = [places.setdefault(row.get(field), len(places)) for row in rows]
        columns[field] = {"values": list(places), "picks": picks}
    return {"count": len(rows), "columns": columns}


def _script() -> str:
    """A page that is opened from disk can import nothing, so the modules become one, and share their names."""
    modules = ((_FOLDER / "js" / f"{name}.js").read_text(encoding="utf-8") for name in _MODULES)
    return re.sub(r"(?m)^import [^;]*;\n", "", "\n".join(modules))
