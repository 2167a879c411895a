"""The head's web application: what every request passes through, and the routes that are open to all."""

import logging
from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from farm import __version__
from farm.client.local import LocalFarm
from farm.client.protocol import ERROR_HEADER, PREFIX, UNKNOWN_RUN, VERSION_HEADER, HeadInfo
from farm.engine.fleet import Fleet, MustRejoin, NameTaken
from farm.head.guests.reception import Reception
from farm.head.guests.routes import add_guest_routes
from farm.head.http.access import Access, Keys
from farm.head.http.api import JSON, Api
from farm.head.http.bodies import check_length, is_api
from farm.head.http.pools import Pools, SharedScrape
from farm.head.http.routes import add_routes
from farm.head.pages.site import add_pages, error_page
from farm.model.errors import FarmError, InputError, UnknownRun
from farm.reports.metrics.exposition import CONTENT_TYPE

log = logging.getLogger(__name__)

_OPENAPI_PATHS = ("/openapi.json", f"{PREFIX}/openapi.json")
_STATUS_CODES: dict[type[FarmError], int] = {InputError: 400, NameTaken: 409, MustRejoin: 410, FarmError: 503}
_HEADERS = [(VERSION_HEADER.encode(), __version__.encode()), (b"X-Content-Type-Options", b"nosniff")]


def create_app(farm: LocalFarm, fleet: Fleet, info: HeadInfo, keys: Keys, reception: Reception) -> ASGIApp:
    app = FastAPI(
        # FastAPI's own document comes with pages that load scripts from the internet.
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,
        exception_handlers={HTTPException: _explain, RequestValidationError: _explain},
    )
    pools = Pools()
    api = Api(app, pools)
    add_routes(api, farm, fleet, info)
    add_pages(app, farm, keys, pools)
    add_guest_routes(app, reception)
    scrape, document = SharedScrape(farm.metrics), cache(api.document)

    @app.get("/healthz")
    async def health() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(await scrape.fresh(), media_type=CONTENT_TYPE)

    async def openapi(request: Request) -> Response:
        return Response(await pools.reading.run(request, document), media_type=JSON)

    for path in _OPENAPI_PATHS:
        app.add_api_route(path, openapi)
    app.add_middleware(_Gate, keys=keys)
    return app


class _Gate:
    """Refuses a request before any of its body is read, and turns every failure into an answer."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_stamped(message: Message) -> None:
            nonlocal started
            started = True
            await send({**message, "headers": [*message["headers"], *_HEADERS]} if "headers" in message else message)

        # uvicorn leaves the body out of the answer to a HEAD.
        request = HTTPConnection({**scope, "method": "GET"} if scope.get("method") == "HEAD" else scope)
        try:
            self._check(request)
            await self._app(request.scope, receive, send_stamped)
        except Exception as error:
            if started:
                raise
            await (await _explain(request, error))(scope, receive, send_stamped)

    def _check(self, request: HTTPConnection) -> None:
        check_length(request, int(request.headers.get("Content-Length", 0)))
        if is_api(request.scope["path"]) and request.scope["path"] not in _OPENAPI_PATHS:
            access = self._keys.access(request.scope)
            if access is Access.NONE:
                raise HTTPException(401, "the token is missing or wrong", {"WWW-Authenticate": "Bearer"})
            if access is Access.READ and request.scope.get("method") != "GET":
                raise HTTPException(403, "this token is read-only: running or changing anything needs the full token")


async def _explain(request: HTTPConnection, error: Exception) -> Response:
    status, message = _status_and_message(error)
    if status == 500:
        log.error("%s %r failed", request.scope.get("method"), request.scope["path"], exc_info=error)
    if not is_api(request.scope["path"]) and "text/html" in request.headers.get("Accept", ""):
        return error_page(request, 404 if isinstance(error, UnknownRun) else status, message)
    headers = {ERROR_HEADER: UNKNOWN_RUN} if isinstance(error, UnknownRun) else getattr(error, "headers", None)
    return JSONResponse({"error": message.encode(errors="backslashreplace").decode()}, status, headers)


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case FarmError():
            return next(code for kind, code in _STATUS_CODES.items() if isinstance(error, kind)), str(error)
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            problems = [f"{'.'.join(map(str, each['loc'][1:]))}: {each['msg']}" for each in error.errors()[:5]]
            return 400, f"the request is not valid: {'; '.join(problems)}"
        case ClientDisconnect():
            return 400, "the request was cut short"
        case ValidationError():
            # Bodies and queries have errors of their own, so this came out of the store.
            return 503, f"the head's store holds a damaged {error.title}: {error.errors()[0]['msg']}"
        case OSError():
            return 503, f"the head cannot use its files: {error}"
        case _:
            return 500, "the head failed; its log says why"
