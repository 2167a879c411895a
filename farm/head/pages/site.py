"""The pages' routes, and signing in.

Links are relative, so the pages also work under a proxy's path. A visitor who has not signed in gets the form at the
address that they asked for, and it posts to that address: there is no "next" parameter that could lead elsewhere.
"""

import gzip
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qs, quote

import jinja2
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import ValidationError
from starlette.requests import HTTPConnection

from farm.client.local import LocalFarm
from farm.client.messages import CompareQuery
from farm.client.protocol import comparison_page, run_page
from farm.head.http.access import Keys
from farm.head.http.bodies import read_body
from farm.head.http.pools import Pool, Pools
from farm.head.pages.overview import overview
from farm.model.base import Model
from farm.model.errors import InputError
from farm.model.filters import RunFilter
from farm.model.names import short_names
from farm.reports import text
from farm.reports.html.page import render_report
from farm.store.runs import run_adapters

M = TypeVar("M", bound=Model)

RUNS_SHOWN = 50
MAX_RUNS_SHOWN = 5000
# In one table. The worst come first.
MAX_VERDICTS_SHOWN = 1000
# The longest that browsers keep a cookie.
SIGNED_IN_S = 400 * 86400

_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Frame-Options": "DENY"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    text=text, short_names=short_names, run_page=run_page, comparison_page=comparison_page, max_rows=MAX_VERDICTS_SHOWN
)


def add_pages(app: FastAPI, farm: LocalFarm, keys: Keys, pools: Pools) -> None:
    async def sign_in(request: Request) -> Response:
        form = parse_qs((await read_body(request)).decode(errors="replace"))
        if not keys.access_of(form.get("token", [""])[0].strip()):
            return render_page(request, "sign_in.html", 401, refused=True)
        query = request.scope["query_string"].decode("latin-1")
        response = _redirect(request, quote(request.scope["path"]) + f"?{query}" * bool(query))
        secure = "https" in (request.scope["scheme"], request.headers.get("X-Forwarded-Proto"))
        # Lax, because a strict cookie is withheld when a link in a pull request is clicked.
        response.set_cookie(keys.cookie_name, keys.cookie, SIGNED_IN_S, secure=secure, httponly=True, samesite="lax")
        return response

    @app.post("/sign-out")
    async def sign_out(request: Request) -> Response:
        response = _redirect(request, "/")
        # Another site's form comes without the cookie.
        if keys.access(request.scope):
            response.delete_cookie(keys.cookie_name)
        return response

    def add(path: str, make: Callable[[LocalFarm, Request], Response], pool: Pool) -> None:
        async def show(request: Request) -> Response:
            if not keys.access(request.scope):
                return render_page(request, "sign_in.html", 401, refused=False)
            return await pool.run(request, lambda: make(farm, request))

        app.add_api_route(path, show)
        app.add_api_route(path, sign_in, methods=["POST"])

    add("/", _front_page, pools.reading)
    add("/runs/{run}", _report, pools.heavy)
    add("/compare", _comparison, pools.heavy)


def error_page(request: HTTPConnection, status: int, message: str) -> Response:
    return render_page(request, "error.html", status, message=message)


def _front_page(farm: LocalFarm, request: Request) -> Response:
    given = request.query_params
    tags = [tag.strip() for tag in given.getlist("tag") if tag.strip()]
    title = given.get("title", "").strip() or None
    wanted = _valid(RunFilter, limit=given.get("limit") or RUNS_SHOWN, title=title, tag=tags)
    limit = min(wanted.limit or RUNS_SHOWN, MAX_RUNS_SHOWN)
    shown = overview(farm, wanted.model_copy(update={"limit": limit}))
    more = len(shown.runs.rows) == limit < MAX_RUNS_SHOWN
    older = request.url.include_query_params(limit=limit * 4).query if more else None
    return render_page(request, "overview.html", farm=shown, wanted=wanted, older=older, now=datetime.now(UTC))


def _report(farm: LocalFarm, request: Request) -> Response:
    run = farm.progress(request.path_params["run"]).run
    if run.run != request.path_params["run"]:
        return _redirect(request, run_page(run.run))
    links = {"All runs": _root(request) + "/", "Verdicts": _root(request) + comparison_page(run.run)}
    with farm.store.snapshot() as store:
        report = render_report(store, [run.run], links).encode()
    if "gzip" not in request.headers.get("Accept-Encoding", ""):
        return HTMLResponse(report, headers=_PRIVATE)
    return HTMLResponse(gzip.compress(report, compresslevel=1), headers={**_PRIVATE, "Content-Encoding": "gzip"})


def _comparison(farm: LocalFarm, request: Request) -> Response:
    # A form sends its empty fields too, and other sites add parameters of their own to a link.
    given = {name: value for name in CompareQuery.model_fields if (value := request.query_params.get(name))}
    if "run" not in given:
        raise InputError("choose the new run, and a base run if it is not to be judged against its baselines")
    query = _valid(CompareQuery, **given)
    run, base = farm.progress(query.run).run, farm.progress(query.base).run if query.base else None
    permanent = query.model_copy(update={"run": run.run, "base": base and base.run})
    if permanent != query:
        return _redirect(request, comparison_page(**dict(permanent)))
    with farm.store.snapshot() as store:
        about = {"query": query, "run": run, "base": base, "adapters": run_adapters(store, run.run)}
    try:
        return render_page(request, "comparison.html", 200, **about, judgement=farm.compare(query), problem=None)
    except InputError as error:
        return render_page(request, "comparison.html", 400, **about, judgement=None, problem=str(error))


def _valid(kind: type[M], **fields: Any) -> M:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None


def render_page(request: HTTPConnection, template: str, status: int = 200, **values: Any) -> Response:
    html = _TEMPLATES.get_template(template).render(root=_root(request), **values)
    return HTMLResponse(html.encode(errors="replace"), status, {**_PRIVATE, "Content-Security-Policy": _POLICY})


def _redirect(request: Request, path: str) -> Response:
    return RedirectResponse(_root(request) + path, 303, _PRIVATE)


def _root(request: HTTPConnection) -> str:
    """The way up from this page to the front page, for a path to follow."""
    path: bytes = request.scope["raw_path"]
    return "." + "/.." * (path.count(b"/") - 1)
