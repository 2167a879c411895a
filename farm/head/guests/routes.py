"""All that a guest can reach: its page, the page's scripts, and its link. None of it takes a token."""

from fastapi import FastAPI, HTTPException, Request, Response, WebSocket

from farm.client.protocol import GUEST_PAGE
from farm.head.guests.messages import Credentials
from farm.head.guests.reception import Reception
from farm.head.http.bodies import read_body
from farm.head.pages.site import render_page
from farm.model.base import content_hash
from farm.model.errors import FarmError, InputError
from farm.model.guest import MAX_GUEST_NAME_LENGTH
from farm.model.parsing import parse_json
from farm.runtimes.web.installation import SCRIPTS

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline';"
    " img-src data:; form-action 'none'; base-uri 'none'",
    # Browsers give an isolated page a finer clock.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}


def add_guest_routes(app: FastAPI, reception: Reception) -> None:
    scripts = {path.name: path.read_bytes() for path in sorted(SCRIPTS.glob("*.js"))}
    version = content_hash(b"".join(scripts.values()))

    @app.get(GUEST_PAGE)
    async def page(request: Request) -> Response:
        response = render_page(request, "guest.html", scripts=version, max_name_length=MAX_GUEST_NAME_LENGTH)
        response.headers.update(_HEADERS)
        return response

    @app.get(GUEST_PAGE + "/{name}")
    async def script(name: str) -> Response:
        if name not in scripts:
            raise HTTPException(404, "Not Found")
        return Response(scripts[name], headers={"Cache-Control": "no-store"}, media_type="text/javascript")

    @app.post(GUEST_PAGE + "/terms")
    async def terms(request: Request) -> Response:
        try:
            found = await reception.terms(parse_json(Credentials, await read_body(request)))
        except InputError as error:
            raise HTTPException(403, str(error)) from None
        except FarmError:
            raise HTTPException(503, "the head has trouble of its own") from None
        return Response(found.model_dump_json(), media_type="application/json")

    @app.websocket(GUEST_PAGE + "/link")
    async def link(tab: WebSocket) -> None:
        await reception.receive(tab, version)
